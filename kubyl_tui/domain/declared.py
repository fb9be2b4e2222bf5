"""What a plan would write, as YAML for Git."""

import re
from collections.abc import Iterator, Sequence

from kubyl_kube.changes import Batch, Create, Patch, Plan, ReplaceSpec, Step
from kubyl_kube.documents import to_yaml
from kubyl_kube.objects import Json
from kubyl_kube.steps import Declaration
from kubyl_tui.domain.masking import HIDDEN, masked
from kubyl_tui.domain.patches import editable, merged

_LOGIN = re.compile(r"^(\w+://)?[^\s/@:]+:[^\s/]+@(?!sha\d+:)")
# Labels and annotations that tools put on a live object, and that Git must not hold.
_BOOKKEEPING = (
    *("kubyl-tui/created-for", "kubyl-tui/touched"),
    *("operators.coreos.com/", "olm.managed", "olm.generated-by"),
    *("argocd.argoproj.io/tracking-id", "kustomize.toolkit.fluxcd.io/name"),
)


def _single(steps: Sequence[Step]) -> Iterator[Step]:
    for step in steps:
        yield from _single(step.steps) if isinstance(step, Batch) else [step]


def _declares(step: Step) -> bool:
    if isinstance(step, Patch):
        # An approval is a decision about a plan that OLM made and named.
        approves = step.target.ref.resource.kind == "InstallPlan"
        return not (step.status or approves or "finalizers" in step.patch.get("metadata", {}))
    return isinstance(step, Create | ReplaceSpec) or step.declaration() is not None


def can_be_committed(plan: Plan) -> bool:
    """Only if applying the YAML does all that the plan does."""
    return bool(plan.steps) and all(map(_declares, _single(plan.steps)))


async def declaration_of(plan: Plan) -> Declaration:
    """Raises if an object that the plan changes is no longer as it was shown."""
    parts = []
    for step in _single(plan.steps):
        if isinstance(step, Create):
            parts.append(_declaration(step.body))
        elif isinstance(step, Patch | ReplaceSpec):
            live = editable(await step.target.check(plan.client))
            live["metadata"].pop("finalizers", None)
            new = (
                merged(live, step.patch) if isinstance(step, Patch) else live | {"spec": step.spec}
            )
            parts.append(_declaration(new))
        elif own := step.declaration():
            parts.append(own)
    return Declaration(*("---\n".join(texts) for texts in zip(*parts, strict=True)))


def _declaration(obj: Json) -> Declaration:
    metadata = dict(obj["metadata"])
    for part in ("labels", "annotations"):
        given = metadata.pop(part, None) or {}
        if kept := {key: given[key] for key in given if not key.startswith(_BOOKKEEPING)}:
            metadata[part] = kept
    head = {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": metadata}
    manifest = head | {key: value for key, value in obj.items() if key not in head}
    return Declaration(to_yaml(manifest), to_yaml(_without_logins(masked(manifest))))


def _without_logins(value: object) -> object:
    """A proxy's URL in an environment variable can hold a password."""
    if isinstance(value, dict):
        return {key: _without_logins(member) for key, member in value.items()}
    if isinstance(value, list):
        return list(map(_without_logins, value))
    return _LOGIN.sub(rf"\1{HIDDEN}@", value) if isinstance(value, str) else value
