"""From manifests to the review of all that they would move."""

from collections.abc import Iterator

from kubyl_kube.concurrency import several_at_once
from kubyl_kube.kinds import NAMESPACES
from kubyl_kube.objects import Json, key_of, mapping_at, name_of, namespace_of
from kubyl_kube.shared_reads import sharing_reads
from kubyl_kube.source import Source
from kubyl_tui.domain.findings import Finding, Section, Unread
from kubyl_tui.domain.foresight import Foreseen
from kubyl_tui.domain.patches import merged
from kubyl_tui.domain.reading import find, list_in
from kubyl_tui.features.lookahead.gate.changes import change_of
from kubyl_tui.features.lookahead.gate.manifests import ProposedObject, ProposedObjects
from kubyl_tui.features.lookahead.gate.report import GateReview
from kubyl_tui.features.lookahead.gate.v0 import review_v0
from kubyl_tui.features.lookahead.gate.v1 import review_v1
from kubyl_tui.olm.content.reader import CatalogReader
from kubyl_tui.olm.kinds import OPERATOR_GROUPS, SUBSCRIPTIONS
from kubyl_tui.olm.listing import list_visible
from reconciler.probes import selects


async def review_manifests(
    source: Source, reader: CatalogReader, manifests: ProposedObjects
) -> GateReview:
    source = sharing_reads(source)
    changes = await several_at_once(
        manifests.reviewed.values(), lambda each: change_of(source, each)
    )
    made = [each for each in changes if each.action in ("create", "change")]
    consequences = []
    if made:
        placed = [
            c for c in manifests.companions if namespace_of(c.obj) or not c.resource.namespaced
        ]
        applied = await several_at_once(placed, lambda each: _over(source, each))
        cluster = Foreseen.after(source, applied)
        selecting = [obj for obj in applied if _has_selector(obj)]
        cluster = Foreseen.after(cluster, [await _with_targets(cluster, obj) for obj in selecting])
        consequences += await review_v0(cluster, reader, made)
        consequences += await review_v1(cluster, reader, made)
    doubts = await several_at_once(manifests.potent, lambda each: _unreviewed(source, each))
    of_files = [*_wrapped(manifests), *filter(None, doubts)]
    return GateReview(changes, consequences, of_files, manifests.passed_over)


async def _unreviewed(source: Source, manifest: ProposedObject) -> Finding | None:
    """None if the cluster has the object as stated, or it is the group of a new namespace."""
    resource, (namespace, name) = manifest.resource, key_of(manifest.obj)
    if namespace:
        live = await find(source, resource.ref(name, namespace))
        if isinstance(live, dict) and _is_as_stated(live, manifest):
            return None
        if resource == OPERATOR_GROUPS:
            subscribed = await list_in(source, SUBSCRIPTIONS, namespace)
            if subscribed == []:
                return None
    unread = Unread(
        f"a new or changed {resource.kind} is not reviewed" if namespace else "it has no namespace",
        fix="Check by hand what it does to them." if namespace else "Name one with -n.",
    )
    what = "what it does to the installed operators"
    return unread.finding(Section.PLAN, "not-reviewed", str(manifest), what)


def _is_as_stated(live: Json, manifest: ProposedObject) -> bool:
    spec, stated = mapping_at(live, "spec"), mapping_at(manifest.obj, "spec")
    if manifest.resource != OPERATOR_GROUPS:
        return bool(merged(spec, stated) == spec)
    was, now = ({k: v for k, v in each.items() if v and v != "Default"} for each in (spec, stated))
    return was == now


async def _over(source: Source, companion: ProposedObject) -> Json:
    """Other programs add to a Namespace or an OperatorGroup, as with Pod Security labels."""
    if companion.resource not in (NAMESPACES, OPERATOR_GROUPS):
        return companion.obj
    namespace, name = key_of(companion.obj)
    live = await find(source, companion.resource.ref(name, namespace))
    obj = companion.obj
    if isinstance(live, dict):
        obj = merged(live, obj) | {"spec": mapping_at(obj, "spec")}
    return obj


async def _with_targets(source: Source, group: Json) -> Json:
    """OLM has not yet written which namespaces its selector matches."""
    listed = await list_visible(source, NAMESPACES)
    selector = {"label": mapping_at(group, "spec", "selector")}
    names = [name_of(each) for each in listed.objects if selects(selector, each)]
    return group if listed.unread else group | {"status": {"namespaces": names}}


def _has_selector(obj: Json) -> bool:
    return obj["kind"] == OPERATOR_GROUPS.kind and bool(mapping_at(obj, "spec", "selector"))


def _wrapped(manifests: ProposedObjects) -> Iterator[Finding]:
    unread = Unread("another program makes the objects", fix="Render them, and pass the output.")
    for wrapper, kinds in manifests.wrappers.items():
        yield unread.finding(Section.PLAN, "wrapped", wrapper, f"the {' and '.join(kinds)} in it")
