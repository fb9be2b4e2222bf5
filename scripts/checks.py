"""Writes docs/checks.md from the checks in the source and their meanings: `make checks`."""

import sys
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path

from scripts.emitted import ANY, Tracer, product_files

PAGE = Path(__file__).parents[1] / "docs" / "checks.md"
MEANINGS = Path(__file__).with_suffix(".toml")
SOURCES = {
    "Doctor": ("features/doctor/",),
    "Readiness": ("features/readiness/", "olm/v1/eligibility.py"),
    "Install": ("features/install/",),
    "Extensions": ("features/extensions/",),
    "Helm": ("features/helm/",),
    "Review": ("",),
}
"""A file belongs to the first report that names it. Review takes the rest, so none is missed."""
_INTRODUCTION = """\
# Checks

Every finding names its check. Here is what each means, and *what to do*; a note needs nothing.
Installs, extensions and Helm releases also get the review's checks.
`make checks` writes this page."""
Groups = Mapping[str, Mapping[str, list[str]]]
"""Under each heading, some ids with their meaning and, unless they are notes, what to do."""


def meanings() -> dict[str, Groups]:
    return tomllib.loads(MEANINGS.read_text("utf-8"))


def emitted(files: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """For each report, its ids, each with a file that emits it."""
    tracer = Tracer(files)
    found: dict[str, dict[str, str]] = {report: {} for report in SOURCES}
    for file in files:
        report = next(report for report, starts in SOURCES.items() if file.startswith(starts))
        found[report] |= dict.fromkeys(tracer.ids_in(file), file)
    return found


def disagreements(ids: Mapping[str, str], groups: Groups) -> Iterator[str]:
    listed = [each for rows in groups.values() for row in rows for each in row.split()]
    for check, file in sorted(ids.items()):
        if ANY in check:
            yield f"{file} emits an id that cannot be traced to its text: {check}"
        elif check not in listed:
            yield f"{file} emits {check}, which is not in {MEANINGS.name}"
    yield from (f"nothing emits {each}" for each in listed if each not in ids)


def all_disagreements() -> list[str]:
    listed = meanings()
    return [
        f"{report}: {line}"
        for report, ids in emitted(product_files()).items()
        for line in disagreements(ids, listed.get(report, {}))
    ]


def page() -> str:
    blocks = [_INTRODUCTION]
    for report, groups in meanings().items():
        blocks.append(f"## {report}")
        for heading, rows in groups.items():
            blocks += [f"### {heading}", "\n".join(_line(ids, *said) for ids, said in rows.items())]
    return "\n\n".join(blocks) + "\n"


def _line(ids: str, meaning: str, advice: str = "") -> str:
    named = ", ".join(f"`{each}`" for each in ids.split())
    return f"- {named}: {meaning}." + (f" *{advice}.*" if advice else "")


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
    sys.exit("\n".join(all_disagreements()) or None)
