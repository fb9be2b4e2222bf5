"""An extension's revision that is rolling out. OLM v1 looks at nothing else until that ends."""

from collections.abc import Iterator

from kubyl_kube.feed import Query
from kubyl_kube.kinds import CRDS, address_of
from kubyl_kube.objects import (
    Json,
    annotations_of,
    key_of,
    labels_of,
    name_of,
    owners_of,
    qualified,
    text_at,
)
from kubyl_tui.features.doctor.evidence import ClusterState
from kubyl_tui.features.doctor.findings import MOST_NAMED, Diagnosis, Level, identity
from kubyl_tui.olm.v1 import kinds
from kubyl_tui.olm.v1.extension import Extension
from reconciler.api import OBJECT_SETS
from widgets.words import counted

NO_WAY_BACK = (
    "The revision's earlier phases are applied already. Do not delete the revision: that does "
    "not roll back, and leaves its objects with no controller."
)


def owner_name(obj: Json) -> str:
    return text_at(labels_of(obj), kinds.OWNER_NAME_LABEL)


def newest_revision(cluster: ClusterState, extension: Extension) -> Json:
    names = extension.revisions
    return cluster.ask(OBJECT_SETS.ref(names[-1])).one if names else {}


def rollout_findings(cluster: ClusterState, extension: Extension) -> Iterator[Diagnosis]:
    if not extension.rolling_out:
        return
    revision = newest_revision(cluster, extension)
    version = text_at(annotations_of(revision), f"{kinds.GROUP}/bundle-version")
    if version and not extension.admits(version):
        yield _ignored(extension, revision, version)
    if extension.installed:
        yield from _dropped_crds(cluster, extension, version or "the new version")


def _ignored(extension: Extension, revision: Json, version: str) -> Diagnosis:
    if extension.installed:
        fix = f"Let {version} finish: it is installed as soon as it can be. {NO_WAY_BACK}"
    else:
        fix = (
            f"Let {version} finish, or delete the ClusterObjectSet {name_of(revision)}. Deleting "
            "that revision deletes the bundle's CRDs and all their instances, so back those up "
            "first."
        )
    return Diagnosis(
        Level.WARNING,
        "version-ignored",
        identity(extension.obj),
        f"The extension {extension.name} asks for {extension.wanted}, which OLM ignores while"
        f" {version} is rolling out.",
        [f"The revision {name_of(revision)}, of {version}, is active and has not finished"],
        fix,
        [extension],
        objects=[revision],
    )


def _dropped_crds(cluster: ClusterState, extension: Extension, version: str) -> Iterator[Diagnosis]:
    """A revision takes over all its CRDs in one phase, so one that it passed over is dropped."""
    crds = cluster.ask(Query(CRDS, labels=extension.owner_labels, metadata_only=True)).objects
    newest = extension.revisions[-1]
    left = [crd for crd in crds if newest not in (each.get("name") for each in owners_of(crd))]
    if len(left) == len(crds) and "Deployment" not in extension.status.message:
        return
    for crd in left:
        resource = address_of(cluster.ask(CRDS.ref_to(crd)).one)
        found = cluster.ask(Query(resource, metadata_only=True)).objects if resource else []
        lost = counted(len(found), "instance") if found else "any instances"
        yield Diagnosis(
            Level.WARNING,
            "crd-at-risk",
            identity(crd),
            f"{extension.name} {version} lacks the CRD {name_of(crd)}. When its rollout ends, OLM"
            f" will delete that CRD with {lost}, whatever version is asked for.",
            [f"OLM would delete {qualified(*key_of(each))}" for each in found[:MOST_NAMED]],
            "Back up the instances before you make the rollout go on.",
            [extension],
            objects=[crd],
        )
