"""What could not be examined, and so may hide a cause."""

from collections.abc import Iterator

from kubyl_kube.feed import Query
from kubyl_kube.kinds import NAMESPACES
from kubyl_tui.doctor.findings import Finding, Level
from kubyl_tui.doctor.scene import Scene
from kubyl_tui.operators import queries
from widgets.counts import counted

_RIGHTS = "Get the right to read them, or use -n for a namespace that you can read."


def gap_findings(scene: Scene) -> Iterator[Finding]:
    refusals = {query: answer.refusal for query, answer in scene.listed.items()}
    asked = {question: answer.refusal for question, answer in scene.answers.items()}
    kinds: dict[str, list[str]] = {}
    for question, refusal in (*refusals.items(), *asked.items()):
        if refusal:
            kinds.setdefault(question.resource.kind, []).append(refusal)
    for kind, reasons in kinds.items():
        yield Finding(
            Level.UNCHECKED,
            "unread",
            (kind, "", ""),
            f"Could not read {kind} objects, so a cause may be missing here.",
            sorted(set(reasons))[:5],
            _RIGHTS if any("403" in reason for reason in reasons) else "Try again later.",
        )
    if scene.namespace and not scene.operators and not scene.extensions:
        found = scene.ask(NAMESPACES.ref(scene.namespace))
        if found.complete and not found.objects:
            cause = f"There is no namespace {scene.namespace}, so nothing was checked."
            culprit = NAMESPACES.kind, "", scene.namespace
            yield Finding(Level.UNCHECKED, "no-namespace", culprit, cause, fix="Check its name.")
    if not scene.live:
        yield from _dump_gaps(scene)


def _dump_gaps(scene: Scene) -> Iterator[Finding]:
    def lacks(query: Query) -> bool:
        listed = scene.listed[query]
        return not (listed.objects or listed.complete or scene.is_complete(query, scene.namespace))

    if scene.skipped:
        cause = f"{counted(len(scene.skipped), 'file')} of the dump could not be read."
        fix = "Ask for those files again."
        yield Finding(Level.UNCHECKED, "unread", ("Dump", "", ""), cause, scene.skipped[:20], fix)
    where = f" in {scene.namespace}" if scene.namespace else ""
    if lacks(queries.SUBSCRIPTIONS) and lacks(queries.CSVS):
        cause = f"The dump holds no Subscription and no CSV{where}, so OLM v0 was not checked."
        fix = "Ask for a dump that has them, such as one from `kubyl-tui dump`."
        yield Finding(Level.UNCHECKED, "not-in-dump", ("Subscription", "", ""), cause, fix=fix)
