"""Reviews each plan of an OLM v0 path on the cluster as the plans before it leave it."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import orjson

from kubyl_kube.kinds import CRDS
from kubyl_kube.objects import (
    Identity,
    Json,
    Key,
    annotations_of,
    mapping_at,
    name_of,
    new,
    owners_of,
    text_at,
)
from kubyl_kube.source import Source
from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.findings import Finding, Level, Section, Unread, gravest_first
from kubyl_tui.domain.foresight import Foreseen, crd_after, sharing_todays_reads
from kubyl_tui.domain.patches import merged
from kubyl_tui.domain.rehearsal.outcomes import Outcome
from kubyl_tui.domain.rehearsal.writes import Verb
from kubyl_tui.features.lookahead.report import HopReview, after_unread, hop_findings
from kubyl_tui.features.review.arrivals import Arrival, Progress, review_arrivals
from kubyl_tui.features.review.report import OperatorReview
from kubyl_tui.olm import csvs
from kubyl_tui.olm.bundles.bundle import Bundle
from kubyl_tui.olm.content.catalog import Catalog
from kubyl_tui.olm.content.reader import CatalogReader
from kubyl_tui.olm.fbc.traits import api_parts
from kubyl_tui.olm.kinds import CSVS, OPERATOR_CONDITIONS
from kubyl_tui.olm.paths.path import Hop, UpgradePath
from kubyl_tui.olm.rules.neighbours import Company
from widgets.words import several

CatalogsByKey = Mapping[Key, Catalog]


async def bundles_of(
    reader: CatalogReader, contents: CatalogsByKey, hops: Sequence[Hop], *, olm_v1: bool = False
) -> list[Bundle | Unread]:
    return await asyncio.gather(
        *(
            reader.bundle(contents[hop.catalog], hop.package.name, hop.bundle.name, olm_v1=olm_v1)
            for hop in hops
        )
    )


async def review_plans(
    source: Source,
    reader: CatalogReader,
    contents: CatalogsByKey,
    namespace: str,
    path: UpgradePath,
    progress: Progress,
    *,
    send: bool = True,
    grown: Callable[[list[HopReview]], None] = lambda so_far: None,
) -> list[HopReview]:
    """A hop that is refused counts as repaired and made, so that the next ones can be judged."""
    await bundles_of(reader, contents, [hop for plan in path.plans for hop in plan])
    source = sharing_todays_reads(source)
    reviews: list[HopReview] = []
    unread: list[Hop] = []
    made: dict[str, Bundle] = {}
    for plan in path.plans:
        bundles = await bundles_of(reader, contents, plan)
        complete = not unread and all(isinstance(each, Bundle) for each in bundles)
        arrivals = [
            _arrival(hop, bundle, made.get(hop.package.name), unread)
            for hop, bundle in zip(plan, bundles, strict=True)
        ]
        if complete:
            arrivals = [replace(each, company=_company(each, arrivals)) for each in arrivals]
        found = await review_arrivals(source, namespace, arrivals, progress, send=send)
        for hop, arrival, review in zip(plan, arrivals, found, strict=True):
            is_later = hop.package.name in made
            reviews.append(
                finished(hop, arrival.new, _unheld(review) if is_later else review, unread)
            )
            if isinstance(arrival.new, Bundle):
                made[hop.package.name] = arrival.new
                source = _after(source, namespace, arrival, review.outcomes)
            else:
                unread.append(hop)
        grown(list(reviews))
    return reviews


def _arrival(hop: Hop, bundle: Bundle | Unread, last: Bundle | None, unread: list[Hop]) -> Arrival:
    move = hop.move
    if skipped := [each for each in unread if each.package.name == move.package]:
        # The last version that is known stands for the one that could not be read.
        move = replace(move, from_csv=name_of(last.csv) if last else skipped[0].move.from_csv)
    properties = hop.bundle.all_properties(move.package)
    return Arrival(move, bundle, properties, installed_files=last.others if last else None)


def _company(own: Arrival, plan: list[Arrival]) -> Company:
    others = [each for each in plan if each is not own]
    crds = (name for each in others if isinstance(each.new, Bundle) for name in each.new.crds)
    return Company(frozenset(crds), frozenset(each.move.from_csv for each in others), len(others))


def _unheld(review: OperatorReview) -> OperatorReview:
    message = "That version does not run yet. Once it does, it may ask OLM to hold this hop."
    findings = [
        replace(each, message=message) if each.section == Section.CONDITION else each
        for each in review.findings
    ]
    return replace(review, findings=findings)


def finished(
    hop: Hop, bundle: Bundle | Unread, review: OperatorReview, unread: Sequence[Hop]
) -> HopReview:
    """With what only the catalog and the path can tell."""
    findings = [
        # The cluster's notices are those of the channel and catalog that it has today.
        *(each for each in review.findings if each.check != "deprecated"),
        *hop_findings(hop, [hop.channel]),
        *(_lost_apis(hop) if isinstance(bundle, Unread) else after_unread(hop, unread)),
    ]
    review = replace(review, move=hop.move, channel=hop.channel, findings=gravest_first(findings))
    return HopReview(hop, review, bundle)


def _lost_apis(hop: Hop) -> Iterator[Finding]:
    """A catalog lists a bundle's APIs, and needs no image for that."""
    kept = {api_parts(api)[:2] for api in hop.bundle.apis}
    lost = [api for api in (hop.start.apis if hop.start else ()) if api_parts(api)[:2] not in kept]
    if lost:
        message = f"By the catalog's entry, it no longer provides {several(lost)}."
        fix = "Look for instances of those kinds, which nothing would act on."
        yield Finding(
            Section.CRDS, Level.UNCHECKED, "api-dropped", hop.bundle.name, message, fix=fix
        )


def _after(source: Source, namespace: str, arrival: Arrival, outcomes: Sequence[Outcome]) -> Source:
    """The cluster once the CSV has succeeded, and the old one has gone with all that it owns."""
    move = arrival.move
    written: dict[Identity, Json] = {}
    for outcome in outcomes:
        write = outcome.write
        if write.workload or not name_of(write.body):
            continue
        before = written.get(write.identity) or outcome.before
        obj = write.body
        if write.kind == CRDS.kind:
            obj = crd_after(Crd.of(before) if before else None, obj)
        elif write.kind == CSVS.kind:
            obj = _succeeded(obj, arrival)
        elif before and write.verb == Verb.APPLY:
            obj = merged(before, obj)
        elif before:
            obj = write.sent_over(before) or _also_owned(before, obj)
        written[write.identity] = obj
    condition = new(OPERATOR_CONDITIONS, move.csv, namespace, spec={})
    replaced = [Identity(CSVS.group, CSVS.kind, namespace, move.from_csv)] if move.from_csv else []
    return Foreseen.after(source, [*written.values(), condition], replaced)


def _also_owned(live: Json, body: Json) -> Json:
    owners = [*owners_of(live), *owners_of(body)]
    return live | {"metadata": mapping_at(live, "metadata") | {"ownerReferences": owners}}


def _succeeded(csv: Json, arrival: Arrival) -> Json:
    properties = orjson.dumps({"properties": arrival.properties}).decode()
    annotations = annotations_of(csv) | {csvs.PROPERTIES: properties}
    annotations["olm.operatorNamespace"] = text_at(csv, "metadata", "namespace")
    return csv | {
        "metadata": csv["metadata"] | {"annotations": annotations},
        "spec": csv["spec"] | {"replaces": arrival.move.from_csv},
        "status": {"phase": "Succeeded"},
    }
