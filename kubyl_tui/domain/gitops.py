"""Tells whether Argo CD or Flux manages an object, and so may undo a change to it."""

from collections.abc import Iterable

from kubyl_kube.objects import Json, qualified, text_at
from kubyl_kube.steps import MOST_NAMED, Seen

_FLUX_KINDS = {"kustomize": "Kustomization", "helm": "HelmRelease"}


def manager_of(metadata: Json) -> str:
    def label(name: str) -> str:
        return text_at(metadata, "labels", name)

    tracking = text_at(metadata, "annotations", "argocd.argoproj.io/tracking-id")
    if application := tracking.partition(":")[0] or label("argocd.argoproj.io/instance"):
        return f"Argo CD (Application {application})"
    for controller, kind in _FLUX_KINDS.items():
        if name := label(f"{controller}.toolkit.fluxcd.io/name"):
            home = label(f"{controller}.toolkit.fluxcd.io/namespace")
            return f"Flux ({kind} {qualified(home, name)})"
    # Argo CD 2 tracks by this label alone. Helm charts set it too, but then name their manager.
    if (name := label("app.kubernetes.io/instance")) and not label("app.kubernetes.io/managed-by"):
        return f"possibly Argo CD (it has the label app.kubernetes.io/instance={name})"
    return ""


def warnings(targets: Iterable[Seen]) -> list[str]:
    managers = {seen.ref: manager_of(seen.metadata) for seen in targets}
    lines = [f"{ref} is managed by {manager}." for ref, manager in managers.items() if manager]
    if more := lines[MOST_NAMED:]:
        lines = [*lines[:MOST_NAMED], f"{len(more):,} more objects are managed from Git."]
    return lines and [
        *lines,
        "The next sync may undo this change, so make the change in Git as well.",
    ]
