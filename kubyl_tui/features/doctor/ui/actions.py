"""The key that asks the doctor about a row."""

from collections.abc import Callable, Sequence

from kubyl_kube.objects import Json
from kubyl_tui.shell.actions import Action
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.subjects import Row


def why_action(objects_of: Callable[[Row], Sequence[Json]]) -> Action[Row]:
    async def explain(host: Host, row: Row) -> None:
        from kubyl_tui.features.doctor.ui import pane

        await pane.explain(host, [obj for obj in objects_of(row) if obj])

    return Action("why", "w", "Why", explain, "Ask the doctor what is wrong with this row")
