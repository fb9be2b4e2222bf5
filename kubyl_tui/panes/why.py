"""The key that asks the doctor about a row."""

from collections.abc import Callable, Sequence

from kubyl_kube.objects import Json
from kubyl_tui.actions import Action, lazily
from kubyl_tui.host import Host
from kubyl_tui.subjects import Row


def why_action(objects_of: Callable[[Row], Sequence[Json]]) -> Action[Row]:
    async def explain(host: Host, row: Row) -> None:
        await lazily("doctor", "explain")(host, [obj for obj in objects_of(row) if obj])

    return Action("why", "w", "Why", explain, "Ask the doctor what is wrong with this row")
