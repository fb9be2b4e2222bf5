"""The preview of deleting a superseded InstallPlan."""

from functools import partial

from kubyl_kube.objects import Json, name_of
from kubyl_tui.features.manage.superseded import deletion_plan
from kubyl_tui.olm import plans
from kubyl_tui.shell.deletion import FINDING_LOSSES, account_cards
from kubyl_tui.shell.forms import waiting_for
from kubyl_tui.shell.host import Host
from widgets.details import Card


async def delete_superseded(host: Host, obj: Json, successor: str) -> None:
    prepare = partial(deletion_plan, host.session.writer(), obj)
    plan, account = await waiting_for(host, prepare, FINDING_LOSSES)
    lines = [
        "This plan was never approved, and lists "
        f"{', '.join(map(str, plans.moves(obj))) or 'nothing'}.",
        f"Plan {successor} replaces it, and stays as it is.",
        "A Subscription that still names this plan will get the condition InstallPlanMissing.",
    ]
    summary, name = [*account_cards(account), Card("No operator changes", lines)], name_of(obj)
    await host.propose(plan, summary, prod_word=name, word=name if account.needs_typed_name else "")
