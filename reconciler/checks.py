"""Faults in a revision that can be found without asking the cluster."""

from collections import Counter
from collections.abc import Iterator, Sequence

from kubyl_kube.documents import missing_identity
from kubyl_kube.objects import Json, group_kind, key_of, name_of, namespace_of, qualified, text_at
from reconciler.content import Phase
from reconciler.names import DNS_1035_LABEL, fits

FORBIDDEN_METADATA = (
    "uid",
    "generation",
    "generateName",
    "resourceVersion",
    "finalizers",
    "ownerReferences",
)


def describe(manifest: Json) -> str:
    return f"{text_at(manifest, 'kind')} {qualified(namespace_of(manifest), name_of(manifest))}"


def static_problems(phases: Sequence[Phase]) -> list[str]:
    problems = [problem for phase in phases for problem in _phase_problems(phase)]
    # The same name in two API versions is one object, and its two manifests would overwrite each
    # other.
    listed = Counter(
        (group_kind(declared.manifest), key_of(declared.manifest))
        for phase in phases
        for declared in phase.objects
        if not missing_identity(declared.manifest)
    )
    return problems + [
        f"{kind} {qualified(*key)} is listed {times} times"
        for ((_, kind), key), times in listed.items()
        if times > 1
    ]


def _phase_problems(phase: Phase) -> Iterator[str]:
    if not fits(phase.name, DNS_1035_LABEL):
        yield f"the name of phase {phase.name} must start with a letter"
    for number, declared in enumerate(phase.objects, 1):
        manifest = declared.manifest
        if missing := missing_identity(manifest):
            yield f"object {number} of phase {phase.name} has no {missing[0]}"
            continue
        metadata = manifest["metadata"]
        for field in FORBIDDEN_METADATA:
            if metadata.get(field):
                yield f"{describe(manifest)} must not set metadata.{field}"
        for field in ("labels", "annotations"):
            if not isinstance(metadata.get(field) or {}, dict):
                yield f"metadata.{field} of {describe(manifest)} is not a map"
