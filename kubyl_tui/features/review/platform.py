"""Whether the new version fits this Kubernetes or OpenShift release."""

from collections.abc import Iterator
from dataclasses import replace

from kubyl_kube.kinds import CRDS
from kubyl_kube.objects import Json, annotations_of, kind_and_name, split_api_version, text_at
from kubyl_tui.domain.findings import NO_CLUSTER, Finding, Level, Section, Unread
from kubyl_tui.features.review.upgrade import Surroundings, Upgrade
from kubyl_tui.olm.bundles.bundle import Bundle
from kubyl_tui.olm.bundles.kinds import UNTYPED
from kubyl_tui.olm.platform import (
    MAX_OPENSHIFT,
    OPENSHIFT_RANGE,
    kubernetes_maximums,
    minor_of,
    openshift_maximum,
    removed_in,
    renumbered,
    semver_of,
    server_semver,
    values_of,
)
from kubyl_tui.olm.rules.wording import ask_publisher, blocker, bundle_fault, finding


def platform_findings(
    upgrade: Upgrade, csv: Json | None, around: Surroundings
) -> Iterator[Finding]:
    """`csv` is the new CSV, or as much of it as the catalog tells."""
    old = upgrade.old if isinstance(upgrade.old, Bundle) else Bundle({"spec": {}})
    if csv:
        minimums = text_at(old.spec, "minKubeVersion"), text_at(csv, "spec", "minKubeVersion")
        yield from _min_kubernetes(*minimums, around.kubernetes)
    for limit in kubernetes_maximums(upgrade.properties, annotations_of(csv or {})):
        yield _max_kubernetes(limit, around.kubernetes)
    if limits := values_of(upgrade.properties, MAX_OPENSHIFT):
        yield _max_openshift(limits, around.openshift)
    elif was := values_of(old.properties, MAX_OPENSHIFT):
        yield finding(
            Level.INFO, "max-openshift-version", MAX_OPENSHIFT, f"The limit of {was[0]} is removed."
        )
    if isinstance(upgrade.new, Bundle):
        before, after = (text_at(side.annotations, OPENSHIFT_RANGE) for side in (old, upgrade.new))
        if old.annotations and before != after:
            message = (
                f"Published for OpenShift {after or 'of any version'}; it was {before or 'any'}."
            )
            yield finding(Level.INFO, "openshift-range", OPENSHIFT_RANGE, message)
        for crd in upgrade.new.crds.values():
            yield from _removed(crd.name, crd.api_version, CRDS.kind, around.kubernetes)
        for obj in upgrade.new.others:
            if obj["kind"] in UNTYPED:
                name, api_version = kind_and_name(obj), obj["apiVersion"]
                yield from _removed(name, api_version, obj["kind"], around.kubernetes)


def _min_kubernetes(was: str, minimum: str, server: str | Unread) -> Iterator[Finding]:
    check, subject = "min-kube-version", "minKubeVersion"
    if was != minimum:
        yield finding(
            Level.INFO,
            check,
            subject,
            f"The minimum goes from {was or 'none'} to {minimum or 'none'}.",
        )
    if not minimum:
        return
    needed, running = semver_of(minimum), server_semver(server)
    if needed is None:
        message = f"OLM cannot read {minimum}, which needs three parts: the CSV will stay Pending."
        yield bundle_fault(check, subject, message, "write minKubeVersion in three parts")
    elif running is None:
        yield _unread(server).finding(
            Section.COMPATIBILITY, check, subject, f"the minimum of {minimum}"
        )
    elif needed > running:
        message = (
            f"Needs Kubernetes {minimum} and the cluster runs {server}: the CSV will stay Pending."
        )
        yield blocker(check, subject, message, f"Upgrade Kubernetes to {minimum} or later first.")
    else:
        yield finding(
            Level.INFO, check, subject, f"Needs Kubernetes {minimum}; the cluster runs {server}."
        )


def _max_kubernetes(limit: str, server: str | Unread) -> Finding:
    check, subject = "max-kube-version", "maximum Kubernetes version"
    running, highest = minor_of(server), minor_of(limit)
    if running is None or highest is None:
        unread = _unread(limit if running else server)
        return unread.finding(Section.COMPATIBILITY, check, subject, f"the maximum of {limit}")
    message = f"Made for Kubernetes up to {limit}; the cluster runs {server}."
    if running <= highest:
        return finding(Level.INFO, check, subject, message)
    fix = "Choose a version that is made for this Kubernetes, or try this one on a test cluster."
    return replace(finding(Level.WARNING, check, subject, message, fix), covers=(limit,))


def _max_openshift(limits: list[str], cluster: str | Unread | None) -> Finding:
    check, limit = "max-openshift-version", limits[0]
    if cluster is None:
        message = f"Allows OpenShift up to {limit}; the cluster is not OpenShift."
        return finding(Level.INFO, check, MAX_OPENSHIFT, message)
    running, highest = minor_of(cluster), openshift_maximum(limits)
    if not highest and (running or cluster == NO_CLUSTER):
        message = (
            f"OLM cannot use {limits}: it takes one major.minor. OLM will hold every minor"
            " upgrade of an OpenShift cluster."
        )
        fix = ask_publisher(f"give {MAX_OPENSHIFT} once, as major.minor")
        return finding(Level.WARNING, check, MAX_OPENSHIFT, message, fix)
    if running is None or highest is None:
        what = f"the maximum of {limit}"
        return _unread(cluster).finding(Section.COMPATIBILITY, check, MAX_OPENSHIFT, what)
    message = f"Allows OpenShift up to {limit}; the cluster runs {cluster}."
    if renumbered(highest) <= renumbered(running):
        message += " The operator will hold the cluster's next minor upgrade."
        fix = "Upgrade the operator again before the cluster, to a version with a higher limit."
        return replace(finding(Level.WARNING, check, MAX_OPENSHIFT, message, fix), covers=(limit,))
    return finding(Level.INFO, check, MAX_OPENSHIFT, message)


def _removed(subject: str, api_version: str, kind: str, server: str | Unread) -> Iterator[Finding]:
    """This needs no discovery, which a dump does not have for each version of a kind."""
    group, version = split_api_version(api_version)
    if not (gone := removed_in({"group": group, "version": version, "kind": kind})):
        return
    what = f"{api_version}, which Kubernetes {gone[0]}.{gone[1]} removed"
    message = f"The {kind} is written in {what}; the cluster runs {server}."
    if (running := minor_of(server)) is None:
        yield _unread(server).finding(Section.COMPATIBILITY, "removed-api", subject, what)
    elif running < gone:
        yield finding(Level.INFO, "removed-api", subject, message)
    else:
        yield bundle_fault("removed-api", subject, message, f"ship the {kind} as {group}/v1")


def _unread(version: str | Unread) -> Unread:
    return version if isinstance(version, Unread) else Unread(f"{version!r} is not a version")
