"""What can be done with an installed operator, from whichever row leads to it."""

from collections.abc import Callable

from kubyl_tui.actions import Action
from kubyl_tui.host import Host
from kubyl_tui.operators.join import Operator
from kubyl_tui.subjects import Row


def operator_actions(operator_of: Callable[[Row], Operator]) -> tuple[Action[Row], ...]:
    async def uninstall(host: Host, row: Row) -> None:
        from kubyl_tui.dialogs import uninstall as dialog

        await dialog.uninstall(host, operator_of(row))

    return (
        Action(
            "uninstall",
            "ctrl+d",
            "Uninstall",
            uninstall,
            "Remove the operator, after a summary of what goes and what stays",
            writes=True,
            in_footer=False,
        ),
    )
