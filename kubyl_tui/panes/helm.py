"""The Helm tab."""

from collections.abc import Callable

from kubyl_kube.objects import Json
from kubyl_tui.actions import Action, Permission, lazily
from kubyl_tui.helm.subject import SUBJECT, Line
from kubyl_tui.host import Host
from kubyl_tui.panes.helm_details import banner, release_details
from kubyl_tui.panes.pane import Pane


def storage_object(line: Line) -> list[Json]:
    """Without its payload, which a dump may have, and which holds the values."""
    return [{key: line.revision.obj.get(key) for key in ("apiVersion", "kind", "metadata")}]


def _on_storage(*verbs: str) -> Callable[[Host, Line], list[Permission]]:
    def needs(host: Host, line: Line) -> list[Permission]:
        ref = line.revision.ref
        return [Permission(verb, ref.resource, ref.namespace) for verb in verbs]

    return needs


DIFF = Action[Line](
    "helm.diff", "d", "Diff", lazily("helm.diffs", "open_diff"), "Compare any two revisions"
)
READING: tuple[Action[Line], ...] = (
    Action("helm.values", "v", "Values", lazily("helm.reading", "show_values"), "Those you gave"),
    Action(
        "helm.all_values",
        "V",
        "All values",
        lazily("helm.reading", "show_values", everything=True),
        "Yours, over the chart's defaults",
        in_footer=False,
    ),
    Action("helm.manifest", "m", "Manifest", lazily("helm.reading", "show_manifest")),
    Action("helm.notes", "n", "Notes", lazily("helm.reading", "show_notes")),
    Action(
        "helm.resources",
        "r",
        "Resources",
        lazily("helm.resources", "open_resources"),
        "Its objects, as they stand in the cluster",
    ),
)
ROLL_BACK = Action[Line](
    "helm.rollback",
    "b",
    "Roll back",
    lazily("helm.undoing", "roll_back"),
    when=lambda line: line.release.rollback_targets,
    writes=True,
    needs=_on_storage("create", "update"),
)

PANE: Pane[Line] = Pane(
    SUBJECT,
    release_details,
    storage_object,
    actions=(
        Action(
            "helm.upgrade",
            "u",
            "Upgrade",
            lazily("helm.upgrade", "upgrade"),
            "To another version, or with other values",
            when=lambda line: not line.unfinished and line.revision.status != "uninstalled",
            writes=True,
            needs=_on_storage("create", "update"),
        ),
        ROLL_BACK,
        DIFF,
        Action("helm.history", "h", "History", lazily("helm.history", "open_history")),
        *READING,
        Action(
            "helm.uninstall",
            "ctrl+d",
            "Uninstall",
            lazily("helm.undoing", "uninstall"),
            writes=True,
            needs=_on_storage("update", "delete"),
        ),
        Action(
            "helm.copy",
            "c",
            "Copy command",
            lazily("helm.reading", "copy_command"),
            "The helm command that reaches this release",
            in_footer=False,
        ),
    ),
    tab_actions=(
        Action("helm.install", "i", "Install", lazily("helm.install", "install"), writes=True),
        Action(
            "helm.charts", "B", "Charts", lazily("helm.charts", "browse"), "Charts and repositories"
        ),
    ),
    banner=banner,
)
