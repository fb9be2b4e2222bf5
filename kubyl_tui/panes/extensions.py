"""The Extensions tab."""

from collections.abc import Callable

from kubyl_kube.objects import is_deleting
from kubyl_tui.actions import Action, Permission, lazily
from kubyl_tui.extensions.kinds import CLUSTER_EXTENSIONS
from kubyl_tui.extensions.subject import SUBJECT, Line
from kubyl_tui.panes.extensions_details import describe
from kubyl_tui.panes.pane import Pane
from kubyl_tui.panes.why import why_action


def _write(
    function: str,
    key: str,
    label: str,
    help: str,
    when: Callable[[Line], object] = lambda line: True,
    *,
    verb: str = "update",
    in_footer: bool = True,
) -> Action[Line]:
    return Action(
        f"extensions.{function}",
        key,
        label,
        lazily("extensions.changes", function),
        help,
        lambda line: when(line) and not is_deleting(line.extension.obj),
        writes=True,
        in_footer=in_footer,
        needs=lambda host, line: [Permission(verb, CLUSTER_EXTENSIONS, name=line.extension.name)],
    )


def _has_upgrade(line: Line) -> bool:
    return bool(line.outlook.path)


PANE: Pane[Line] = Pane(
    SUBJECT,
    describe,
    documents=lambda line: [line.extension.obj],
    actions=(
        Action(
            "extensions.revisions",
            "enter",
            "Revisions",
            lazily("extensions.revisions", "open_revisions"),
            "Show its ClusterObjectDeployment and revisions",
        ),
        Action(
            "extensions.review",
            "d",
            "Review",
            lazily("extensions.changes", "review"),
            "Review the next hop, without changing anything",
            _has_upgrade,
        ),
        _write("upgrade", "u", "Upgrade", "Pin it one hop further, after a review", _has_upgrade),
        _write("pin", "p", "Pin", "Pin it at the installed version, or unpin it"),
        _write("change_channels", "c", "Channels", "Change its channels and version"),
        _write("edit", "e", "Edit", "Edit its spec", in_footer=False),
        _write(
            "edit_outside",
            "E",
            "Edit outside",
            "Edit its spec in $KUBE_EDITOR or $EDITOR",
            in_footer=False,
        ),
        _write(
            "delete",
            "ctrl+d",
            "Delete",
            "Delete it, with its CRDs and all their instances",
            verb="delete",
            in_footer=False,
        ),
        why_action(lambda line: [line.extension.obj]),
    ),
    tab_actions=(
        Action(
            "extensions.new",
            "n",
            "New",
            lazily("extensions.new", "new_extension"),
            "Install a package from a ClusterCatalog",
            writes=True,
        ),
    ),
)
