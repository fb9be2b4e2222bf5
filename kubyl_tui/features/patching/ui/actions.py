"""Reviewing, accepting and approving a plan, from whichever row leads to it."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from kubyl_kube.objects import Json, key_of
from kubyl_tui.features.review.verdicts import Verdicts
from kubyl_tui.olm.plans import awaits_approval
from kubyl_tui.shell.actions import Action
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.subjects import Row

# Dialogs are imported on first use, since this module loads before the first frame.


async def _review(
    host: Host, plan: Json, package: str, graph: Callable[[], Awaitable[bool]] | None
) -> None:
    from kubyl_tui.features.patching.ui.following import follow_approval
    from kubyl_tui.features.review.ui.screen import open_review

    if await open_review(host, plan, package, graph):
        await follow_approval(host, plan)


async def _approve(host: Host, plan: Json, package: str) -> None:
    from kubyl_tui.features.patching.ui.following import follow_approval
    from kubyl_tui.features.review.ui.approve import approve

    if await approve(host, plan, package):
        await follow_approval(host, plan)


async def _approve_all(host: Host, plans: list[Json]) -> bool:
    from kubyl_tui.features.patching.ui.rolling_out import Pick, roll_out

    verdicts = Verdicts.of(host.cache)
    return await roll_out(host, [Pick(host.session, plan, verdicts) for plan in plans])


async def _accept(host: Host, plans: list[Json]) -> bool:
    from kubyl_tui.features.patching.ui.accepting import accept_shown

    current = Verdicts.of(host.cache).current()
    await accept_shown(host, [(host.session.name, current.get(key_of(plan))) for plan in plans])
    return False  # The marks stay, for the approval.


def upgrade_actions(
    plan_of: Callable[[Row], Json],
    superseded: Callable[[Row], object] = lambda row: False,
    package_of: Callable[[Row], str] = lambda row: "",
    graph: Callable[[Host, Row], Awaitable[bool]] | None = None,
) -> tuple[Action[Row], ...]:
    """With a `graph`, Review opens that wherever no plan waits."""

    async def review(host: Host, row: Row) -> None:
        if waits(row):
            await _review(host, plan_of(row), package_of(row), graph and partial(graph, host, row))
        elif graph:
            await graph(host, row)

    def waits(row: Row) -> bool:
        return awaits_approval(plan_of(row)) and not superseded(row)

    def why_not(row: Row) -> str:
        if later := superseded(row):
            return f"Plan {later} has superseded this one. Use that plan."
        if package := package_of(row):
            return f"No InstallPlan of {package} waits for approval."
        return "This InstallPlan does not wait for approval."

    def plans_of(rows: Sequence[Row]) -> list[Json]:
        """Operators of one namespace share their plan."""
        return list({key_of(plan): plan for plan in map(plan_of, rows)}.values())

    return (
        Action(
            "review",
            "d",
            "Review",
            review,
            "See what the waiting plan will do" + (", or else the upgrade graph" if graph else ""),
            when=lambda row: graph or waits(row),
            unless=why_not,
        ),
        Action(
            "approve",
            "a",
            "Approve",
            lambda host, row: _approve(host, plan_of(row), package_of(row)),
            "Approve the waiting plan, or those of the marked rows, after a summary",
            when=waits,
            unless=why_not,
            writes=True,
            on_marked=lambda host, rows: _approve_all(host, plans_of(rows)),
        ),
        Action(
            "accept",
            "K",
            "Accept",
            lambda host, row: _accept(host, [plan_of(row)]),
            "Accept the plan's warnings, with a reason, in a file for git",
            when=waits,
            unless=why_not,
            in_footer=False,
            on_marked=lambda host, rows: _accept(host, plans_of(rows)),
        ),
    )
