"""`readiness`: what stands in the way of a cluster upgrade, or of a move to OLM v1."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence

from kubyl_kube.cache import Cache
from kubyl_kube.errors import KubeError
from kubyl_kube.objects import Json
from kubyl_tui.domain.findings import Verdict
from kubyl_tui.features.readiness.assessment import (
    Assessment,
    Basis,
    tally,
)
from kubyl_tui.features.readiness.releases import PlatformRelease, Product
from kubyl_tui.features.readiness.steps import UpgradePlan, When
from kubyl_tui.features.readiness.subjects import CLUSTER_UPGRADE, HUB_PACKAGES, OLM_V1, overall
from kubyl_tui.features.readiness.survey import Survey
from kubyl_tui.olm.content.reader import CatalogReader
from kubyl_tui.olm.packages.lookup import Packages
from kubyl_tui.olm.v1.eligibility import OUTCOMES
from kubyl_tui.shell.session import Session
from kubyl_tui.shell.subjects import narrowing, table
from widgets.plain import plain


def _target(args: Namespace) -> PlatformRelease | None:
    if args.olm_v1:
        return None
    product = Product.OPENSHIFT if args.openshift else Product.KUBERNETES
    return PlatformRelease.parse(product, args.openshift or args.kubernetes)


async def run(args: Namespace) -> int:
    target = _target(args)
    subject = CLUSTER_UPGRADE if target else OLM_V1
    async with Session.from_args(args) as session:
        cache = session.new_cache()
        Survey.of(cache).target = target
        reader = CatalogReader.for_command(session.source, args)
        named = await reader.catalog_at(args.catalog) if args.catalog else None
        await subject.load(cache)
        plan = await Survey.of(cache).make_plan(reader, named) if args.openshift else None
        rows, failed = subject.rows(cache), subject.failures(cache)
        notes = [narrowing(cache, subject.queries), *subject.notes(cache)]
        packages = None
        if failed and not rows:
            raise KubeError("; ".join(failed))
        if target is None:
            await HUB_PACKAGES.load(cache)
            failed += HUB_PACKAGES.failures(cache)
            packages, more = _packages(cache)
            notes += more
    skipped = [f"Could not be read: {each}" for each in cache.source.skipped]
    if not (rows or packages) and (subject.unsaved(cache) or not subject.installed(cache)):
        raise KubeError(subject.nothing_here(cache))
    verdict, notes = overall(cache, rows), list(filter(None, notes))
    running = Survey.of(cache).platform.release
    report: Json = {
        "target": str(target or "OLM v1"),
        "running": running and str(running),
        "verdict": OUTCOMES[verdict],
        "operators": [subject.to_json(row) for row in rows],
        "notes": [*failed, *notes, *skipped],
    }
    if target is None:
        report["packages"] = packages and [HUB_PACKAGES.to_json(row) for row in packages]
    if plan:
        report["plan"] = {"steps": [s.to_json() for s in plan.ordered()], "notes": plan.notes}
    if args.output:
        print(json.dumps(report, indent=2))
    else:
        *body, total = _paragraphs(f"{report['target']}: {report['verdict']}", rows, packages or ())
        print("\n\n".join([*body, *(_plan_paragraphs(plan) if plan else ()), total]))
        for note in notes:
            print(plain(note), file=sys.stderr)
    if failed:
        raise KubeError(f"the report is incomplete: {'; '.join(failed)}")
    return 0 if verdict is Verdict.CLEAN else 1


def _packages(cache: Cache) -> tuple[Sequence[Assessment] | None, list[str]]:
    """None when no catalog could be read."""
    rows, notes, lookup = HUB_PACKAGES.rows(cache), HUB_PACKAGES.notes(cache), Packages.of(cache)
    if lookup.absent:
        notes.append(f"The packages of CatalogSources are not judged: {lookup.error}.")
    return rows if rows or not lookup.error else None, notes


def _plan_paragraphs(plan: UpgradePlan) -> Iterator[str]:
    numbered = list(enumerate(plan.ordered(), 1))
    for when in When:
        lines = []
        for number, step in (each for each in numbered if each[1].when is when):
            lines.append(
                f"{number:>3}. {step.name} in {step.namespace}, {step.label}: {step.route}"
            )
            lines += (f"     {line}" for line in (step.message, step.command) if line)
        if lines:
            yield "\n".join(map(plain, [f"{when.capitalize()} the cluster upgrade:", *lines]))
    if plan.notes:
        yield "\n".join(map(plain, plan.notes))


def _paragraphs(
    verdict: str, rows: Sequence[Assessment], packages: Sequence[Assessment]
) -> Iterator[str]:
    if packages:
        yield table(HUB_PACKAGES.columns, packages)
        yield f"Hub packages: {tally(packages)}"
    if rows:
        yield table(CLUSTER_UPGRADE.columns[:-1], rows)
    for row in rows:
        if row.verdict is not Verdict.CLEAN:
            lines = [reason.message for reason in row.reasons]
            lines += [f"To do: {fix}" for fix in row.fixes]
            lines += [f"Way out, {way}: {way.message}" for way in row.ways]
            lines += [f"Way out, {row.way_out}: {row.no_way_out}"] if row.dead_end else []
            yield "\n  ".join(map(plain, [f"{row.name} in {row.place}: {row.status}", *lines]))
    caveat = "\nDeclaring no limit does not show that an operator will work."
    silent = any(row.status is Basis.NO_LIMIT for row in rows)
    yield f"{verdict} ({tally(rows) or 'no operator was seen'}){caveat if silent else ''}"
