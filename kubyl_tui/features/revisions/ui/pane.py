"""The Revisions tab."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from kubyl_kube.kinds import SECRETS
from kubyl_tui.domain.masking import masked
from kubyl_tui.features.revisions.subject import SUBJECT, RevisionRow
from kubyl_tui.features.revisions.ui import compare, rollout, writes
from kubyl_tui.features.revisions.ui.details import describe, open_log, open_yaml
from kubyl_tui.shell.actions import Action, Permission
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.pane import Pane
from reconciler import api


def _has_revisions(line: RevisionRow) -> bool:
    return bool(line.family.revisions)


def _has_deployment(line: RevisionRow) -> bool:
    return line.family.deployment is not None


def _is_deployment(line: RevisionRow) -> bool:
    return _has_deployment(line) and line.revision is None


def _is_earlier(line: RevisionRow) -> bool:
    return _has_deployment(line) and line.revision not in (None, line.family.head)


def _on_deployment(verb: str) -> Callable[[RevisionRow], Permission]:
    return lambda line: Permission(verb, api.DEPLOYMENTS, name=line.family.name)


_UPDATE, _DELETE = _on_deployment("update"), _on_deployment("delete")
_UNLESS: dict[object, str] = {
    _has_deployment: "This row has no ClusterObjectDeployment that can be changed.",
    _is_deployment: "Move to the row of a ClusterObjectDeployment first.",
    _is_earlier: "Move to an earlier revision of a ClusterObjectDeployment first.",
}
_NO_REVISIONS = "This deployment has no revision yet."


def _write(
    name: str,
    key: str,
    label: str,
    run: Callable[[Host, Any], Awaitable[object]],
    help: str,
    when: Callable[[Any], object] = _has_deployment,
    in_footer: bool = False,
    needs: Callable[[Any], Permission] = _UPDATE,
) -> Action[Any]:
    def needed(host: Host, row: Any) -> list[Permission]:
        return [needs(row)]

    why = _UNLESS.get(when, "")
    return Action(f"revisions.{name}", key, label, run, help, when, True, in_footer, needed, why)


PANE: Pane[RevisionRow] = Pane(
    SUBJECT,
    lambda host, line: describe(line, host.now()),
    documents=lambda line: [masked(line.obj)],
    family=lambda line: (line.family.name, line.family.older_shape),
    actions=(
        Action(
            "revisions.objects",
            "enter",
            "Objects",
            rollout.open_rollout,
            "Follow the rollout, phase by phase and object by object",
            _has_revisions,
            unless=_NO_REVISIONS,
        ),
        Action(
            "revisions.diff",
            "d",
            "Diff",
            compare.open_comparison,
            "Compare with the revision before, any other, or the live objects",
            _has_revisions,
            unless=_NO_REVISIONS,
        ),
        Action(
            "revisions.yaml",
            "y",
            "YAML",
            open_yaml,
            "Show the object, with Secret values hidden",
            lambda line: line.obj,
            unless="The deployment of these revisions no longer exists.",
        ),
        Action(
            "revisions.log",
            "l",
            "Log",
            open_log,
            "Show what the embedded reconciler did for this deployment",
            lambda line: not line.family.older_shape,
            unless="The embedded reconciler does not handle revisions of this kind.",
        ),
        _write(
            "roll_back",
            "b",
            "Roll back",
            writes.roll_back,
            "Roll this revision's content out again, as a new revision",
            _is_earlier,
            in_footer=True,
        ),
        _write(
            "edit",
            "e",
            "Edit",
            writes.edit,
            "Edit the template",
            in_footer=True,
        ),
        _write(
            "edit_outside",
            "E",
            "Edit outside",
            partial(writes.edit, outside=True),
            "Edit the template in $KUBE_EDITOR or $EDITOR",
        ),
        _write(
            "update",
            "u",
            "Update",
            writes.from_files,
            "Replace the template's objects with a file or folder of manifests",
        ),
        _write(
            "limits",
            "t",
            "Limits",
            writes.change_limits,
            "Change the deadline and the history limit",
        ),
        _write(
            "delete",
            "ctrl+d",
            "Delete",
            partial(writes.delete, orphan=False),
            "Delete the deployment, its revisions and their objects",
            _is_deployment,
            needs=_DELETE,
        ),
        _write(
            "orphan",
            "O",
            "Orphan",
            partial(writes.delete, orphan=True),
            "Delete the deployment alone, leaving its revisions and objects",
            _is_deployment,
            needs=_DELETE,
        ),
    ),
    tab_actions=(
        _write(
            "new",
            "n",
            "New",
            writes.from_files,
            "Make a deployment from a file or folder of manifests",
            lambda _: True,
            in_footer=True,
            needs=lambda _: Permission("create", api.DEPLOYMENTS),
        ),
        _write(
            "clean",
            "C",
            "Clean up",
            lambda host, _: writes.remove_unused_secrets(host),
            "Delete the Secrets of stored manifests that nothing refers to any more",
            lambda _: True,
            needs=lambda _: Permission("delete", SECRETS, api.SYSTEM_NAMESPACE),
        ),
    ),
)
