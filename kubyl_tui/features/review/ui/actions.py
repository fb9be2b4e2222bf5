"""Reviewing and approving a plan, from whichever row leads to it."""

from collections.abc import Awaitable, Callable
from functools import partial

from kubyl_kube.objects import Json
from kubyl_tui.olm.plans import awaits_approval
from kubyl_tui.shell.actions import Action
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.subjects import Row


def upgrade_actions(
    plan_of: Callable[[Row], Json],
    superseded: Callable[[Row], object] = lambda row: False,
    package_of: Callable[[Row], str] = lambda row: "",
    graph: Callable[[Host, Row], Awaitable[bool]] | None = None,
) -> tuple[Action[Row], ...]:
    """With a `graph`, Review opens that wherever no plan waits."""

    async def review(host: Host, row: Row) -> None:
        from kubyl_tui.features.review.ui.screen import open_review

        if waits(row):
            await open_review(
                host, plan_of(row), package_of(row), graph and partial(graph, host, row)
            )
        elif graph:
            await graph(host, row)

    async def approve(host: Host, row: Row) -> None:
        from kubyl_tui.features.review.ui import approve as dialog

        await dialog.approve(host, plan_of(row), package_of(row))

    def waits(row: Row) -> bool:
        return awaits_approval(plan_of(row)) and not superseded(row)

    def why_not(row: Row) -> str:
        if later := superseded(row):
            return f"Plan {later} has superseded this one. Use that plan."
        if package := package_of(row):
            return f"No InstallPlan of {package} waits for approval."
        return "This InstallPlan does not wait for approval."

    def has_review(row: Row) -> bool:
        return bool(graph) or waits(row)

    about = "See what the waiting plan will do" + (", or else the upgrade graph" if graph else "")
    return (
        Action("review", "d", "Review", review, about, has_review, unless=why_not),
        Action(
            "approve",
            "a",
            "Approve",
            approve,
            "Approve the waiting plan, after a summary",
            when=waits,
            unless=why_not,
            writes=True,
        ),
    )
