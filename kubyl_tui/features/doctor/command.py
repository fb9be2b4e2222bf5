"""`kubyl-tui doctor`: why operators are stuck, and what to do about it."""

import json
import shlex
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator

from kubyl_kube.errors import KubeError
from kubyl_tui.features.doctor import evidence
from kubyl_tui.features.doctor.examination import Report, examine
from kubyl_tui.features.doctor.findings import Diagnosis, Level, to_json
from kubyl_tui.features.doctor.subject import SUBJECT, TONES
from kubyl_tui.olm import queries
from kubyl_tui.olm.v1.kinds import EXTENSIONS
from kubyl_tui.shell.session import Session
from kubyl_tui.shell.subjects import failures
from widgets.plain import plain
from widgets.tones import GLYPHS
from widgets.words import counted


async def run(args: Namespace) -> int:
    async with Session.from_args(args) as session:
        cache = session.new_cache()
        await cache.load(evidence.ALWAYS)
        if not SUBJECT.installed(cache):
            raise KubeError(queries.NO_OLM)
        essential = (queries.SUBSCRIPTIONS, queries.CSVS, EXTENSIONS)
        failed = failures(cache, essential)
        if failed and not any(cache[query].loaded for query in essential):
            raise KubeError("; ".join(failed))
        report = await examine(cache)
    if args.output:
        findings = list(map(to_json, report.findings))
        shown = {"findings": findings, "examined": report.operators, "notes": report.notes}
        print(json.dumps(shown, indent=2))
    else:
        lines = [line for finding in report.findings for line in finding_lines(finding)]
        print("\n".join(map(plain, [*lines, *_summary(report, session.namespace)])))
    return int(any(finding.level != Level.INFO for finding in report.findings))


def finding_lines(finding: Diagnosis) -> Iterator[str]:
    yield f"{GLYPHS[TONES[finding.level]]}{finding.level}: {finding.subject} ({finding.check})"
    yield f"  {finding.message}"
    parts = {
        "Blocks": [finding.blocked],
        "Evidence": finding.proof,
        "Fix": [finding.fix],
        "Repairs": [repair.label for repair in finding.repairs],
    }
    for label, texts in parts.items():
        for index, text in enumerate(filter(None, texts)):
            yield f"  {'' if index else label:<10}{text}"
    yield ""


def _summary(report: Report, namespace: str) -> Iterator[str]:
    counts = Counter(finding.level for finding in report.findings)
    grave = [
        counted(counts[level], level) for level in (Level.BLOCKER, Level.WARNING) if counts[level]
    ]
    if counts[Level.UNCHECKED]:
        grave.append(f"{counts[Level.UNCHECKED]:,} unchecked")
    where = f" in {namespace}" if namespace else ""
    verdict = ", ".join(grave) or "no problem found"
    yield f"{counted(report.operators, 'operator')}{where}: {verdict}."
    if namespace:
        yield "Operators that are installed in other namespaces were not examined."
    yield from report.notes
    if first := next((finding for finding in report.findings if finding.repairs), None):
        package = shlex.quote(first.operators[0].package) if first.operators else "PACKAGE"
        command = f"kubyl-tui repair {package} --check {first.finding.check}"
        yield f"To preview a repair, press r on the Doctor tab, or run: {command}"
