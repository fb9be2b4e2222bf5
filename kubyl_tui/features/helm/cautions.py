"""What to know about a chart, a release and its values before helm runs."""

from collections.abc import Iterator

from kubyl_kube.objects import mappings_at, text_at
from kubyl_tui.domain.findings import Finding, Level, Section
from kubyl_tui.domain.schemas import FieldPath
from kubyl_tui.domain.versions import parse_tolerantly
from kubyl_tui.features.helm import values
from kubyl_tui.features.helm.charts import Chart
from kubyl_tui.features.helm.operations import Options
from kubyl_tui.features.helm.payload import Payload
from kubyl_tui.features.helm.storage import Release
from widgets.words import counted, several

DROPS_VALUES = "values-dropped"
HISTORY = "history"
MOST_NAMED = 20
_FIXES = {
    "bad-target": "Choose a revision that was deployed.",
    "chart-deprecated": "Look for the chart that replaces it.",
    "chart-downgraded": "Check that the older version can read the data, or choose a newer one.",
    "chart-replaced": "Choose the release's own chart, or install this one under another name.",
    "conflict": "Make the chart's value match the cluster's, or run helm with --force-conflicts.",
    "drift": "Put what must stay into the release's values first.",
    "exists": "Check who owns the object. If this release does not, change the name in the values.",
    "failed-attempt": "Compare the values of the two revisions.",
    "kept": "Delete those objects by hand afterwards.",
    "refused": "Ask for permission to write the object.",
    "rendered-offline": "Read the diff with extra care.",
    "undo-off": "If the change fails, roll back by hand.",
    "unfinished": "Make sure that no other helm is running.",
    "values-unlisted": "Look up the values' new names in the chart's release notes.",
    DROPS_VALUES: "Put back the values that you still need.",
    HISTORY: "Save the values first if you will need them.",
}


def remark(level: Level, check: str, subject: object, message: str) -> Finding:
    fix = "" if level == Level.INFO else _FIXES.get(check, "")
    return Finding(Section.PLAN, level, check, str(subject), message, fix=fix)


def named(paths: list[FieldPath]) -> str:
    return several([".".join(path) for path in paths], MOST_NAMED)


def about_chart(chart: Chart, old: Payload | None = None) -> Iterator[Finding]:
    if chart.metadata.get("deprecated"):
        yield remark(Level.WARNING, "chart-deprecated", chart, "The chart is deprecated.")
    if old is None:
        return
    was = old.summary
    if was.chart != chart.name:
        message = f"This is not the release's chart, which is {was.chart}."
        yield remark(Level.BLOCKER, "chart-replaced", chart, message)
    elif _is_older(chart.version, was.version):
        message = f"This is a downgrade from {was.version}."
        yield remark(Level.WARNING, "chart-downgraded", chart, message)


def _is_older(version: str, than: str) -> bool:
    new, old = parse_tolerantly(version), parse_tolerantly(than)
    return new is not None and old is not None and new < old


def about_values(old: Payload, new: Payload) -> Iterator[Finding]:
    if lost := values.dropped(old.values, new.values):
        message = f"These values are dropped, so the chart's defaults apply: {named(lost)}."
        yield remark(Level.WARNING, DROPS_VALUES, "Your values", message)
    if unknown := values.forsaken(new.values, old.defaults, new.defaults):
        message = (
            f"The new chart no longer lists these values, and may ignore them: {named(unknown)}."
        )
        yield remark(Level.WARNING, "values-unlisted", "Your values", message)


def about_failed_attempt(release: Release, attempt: Payload, new: Payload) -> Iterator[Finding]:
    """`helm get values` shows the newest revision's, though they never took effect."""
    message = (
        f"The release is {release.newest.status}, so this starts from revision "
        f"{release.running.number}."
    )
    if attempt.values != new.values:
        message += " The newest revision's values differ from these, and are not carried over."
    yield remark(Level.WARNING, "failed-attempt", f"Revision {release.newest.number}", message)


def about_unfinished(release: Release) -> Iterator[Finding]:
    if release.unfinished:
        message = (
            f"The release is {release.newest.status}. If another helm process is still at "
            "work, the two will collide."
        )
        yield remark(Level.WARNING, "unfinished", f"Revision {release.newest.number}", message)


def about_leftovers(release: Release, old: Payload, options: Options) -> Iterator[Finding]:
    """What an uninstall does besides deleting the newest revision's objects."""
    fate = (
        "The history is kept."
        if options.keep_history
        else "The history is deleted, and your values with it."
    )
    history = f"The history of {counted(len(release.revisions), 'revision')}"
    yield remark(Level.INFO, HISTORY, history, fate)
    if release.running is not release.newest:
        message = f"Objects that revision {release.newest.number} does not have will stay."
        yield remark(Level.WARNING, "kept", f"Revision {release.running.number}", message)
    files = (text_at(file, "name") for file in mappings_at(old.json, "chart", "files"))
    if any(name.startswith("crds/") for name in files):
        yield remark(Level.INFO, "kept", "The CRDs from crds/", "They stay.")
