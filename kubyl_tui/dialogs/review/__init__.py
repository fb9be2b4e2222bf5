"""The upgrade review on screen."""

from kubyl_kube.objects import Json
from kubyl_tui.host import Host


async def open_review(host: Host, plan: Json, package: str = "") -> None:
    """`package` is the operator that the user came from, if any."""
    from kubyl_tui.dialogs.review.screen import ReviewScreen

    await host.show(ReviewScreen(host, plan, package))
