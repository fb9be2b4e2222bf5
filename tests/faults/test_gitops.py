"""Telling that Argo CD or Flux manages an object."""

import pytest

from kubyl_kube.changes import Seen
from kubyl_kube.kinds import LEASES
from kubyl_tui.domain.gitops import manager_of, warnings

TRACKED = {"annotations": {"argocd.argoproj.io/tracking-id": "shop:/Lease:default/a"}}
INSTANCE = {"app.kubernetes.io/instance": "shop"}


def flux(controller):
    prefix = f"{controller}.toolkit.fluxcd.io"
    return {"labels": {f"{prefix}/name": "apps", f"{prefix}/namespace": "flux-system"} | INSTANCE}


CASES = {
    "Argo CD's annotation": (TRACKED, "Argo CD (Application shop)"),
    "its own label": ({"labels": {"argocd.argoproj.io/instance": "shop"}}, "Argo CD (Application"),
    "the common label": ({"labels": INSTANCE}, "possibly Argo CD"),
    "a Kustomization": (flux("kustomize"), "Flux (Kustomization flux-system/apps)"),
    "a HelmRelease": (flux("helm"), "Flux (HelmRelease flux-system/apps)"),
    "plain Helm": ({"labels": INSTANCE | {"app.kubernetes.io/managed-by": "Helm"}}, ""),
    "nothing": ({}, ""),
    "mistyped": ({"labels": ["a"], "annotations": None}, ""),
}


@pytest.mark.parametrize(("metadata", "manager"), CASES.values(), ids=CASES)
def test_manager(metadata, manager):
    found = manager_of(metadata)
    assert found.startswith(manager) and bool(found) == bool(manager)


def seen(name, metadata):
    return Seen.of(LEASES, {"metadata": {"name": name, "namespace": "default"} | metadata})


def test_each_object_is_named_once_and_many_are_counted():
    assert warnings([seen("free", {})]) == []
    assert len(warnings([seen("a", TRACKED), seen("free", {}), seen("a", TRACKED)])) == 2
    many = warnings(seen(f"a{number}", TRACKED) for number in range(1005))
    assert many[5] == "1,000 more objects are managed from Git." and "in Git as well" in many[6]
