"""The permissions gained and lost, as rows of resource by verb."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from kubyl_tui.domain.findings import Finding, gravity
from kubyl_tui.features.review.rbac import ACCOUNT, LOST, VERBS, GrantFinding

GAINED_MARK, LOST_MARK, KEPT_MARK = "+", "-", "·"


@dataclass
class GridRow:
    operator: str
    holder: str
    """Who has these permissions, and where."""
    resource: str
    findings: list[GrantFinding] = field(default_factory=list)
    """The gravest first."""

    @property
    def marks(self) -> dict[str, str]:
        """By verb. Those beyond `VERBS`, the wildcard included, are there only if they change."""
        changed = {
            grant.verb: LOST_MARK if finding.check == LOST else GAINED_MARK
            for finding in self.findings
            for grant in finding.grants
        }
        by_wildcard = dict.fromkeys(VERBS, changed["*"]) if "*" in changed else {}
        return by_wildcard | dict.fromkeys(self.findings[0].kept, KEPT_MARK) | changed

    @property
    def remark(self) -> str:
        """The verbs that have no column, and why the row is a warning."""
        unusual = (mark + verb for verb, mark in self.marks.items() if verb not in VERBS)
        remarks = dict.fromkeys(finding.remark for finding in self.findings)
        return ": ".join(filter(None, [" ".join(unusual), "; ".join(filter(None, remarks))]))


def grid_rows(found: Iterable[tuple[str, Finding]]) -> list[GridRow]:
    """The gravest first. Among equally grave rows, those of one holder stay together."""
    rows: dict[tuple[str, str, str], GridRow] = {}
    for operator, finding in sorted(found, key=lambda each: gravity(each[1])):
        if isinstance(finding, GrantFinding):
            key = operator, _holder(finding), finding.grants[0].target
            rows.setdefault(key, GridRow(*key)).findings.append(finding)
    order = {key: at for at, key in enumerate(dict.fromkeys(key[:2] for key in rows))}
    return sorted(
        rows.values(), key=lambda row: (gravity(row.findings[0]), order[row.operator, row.holder])
    )


def _holder(finding: GrantFinding) -> str:
    kind, name = finding.holder
    if kind != ACCOUNT:
        return f"Whoever is bound to {kind} {name}"
    where = "cluster-wide" if finding.grants[0].cluster_wide else "in its namespaces"
    return f"{kind} {name}, {where}"
