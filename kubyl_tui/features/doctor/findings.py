"""What the doctor says: a cause, its evidence, who suffers from it, and the way out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from kubyl_kube.objects import Json, key_of, qualified, text_at
from kubyl_tui.domain.findings import Finding, Section
from kubyl_tui.domain.findings import Level as Level
from kubyl_tui.features.doctor import evidence as reading
from kubyl_tui.features.doctor.edits import Repair
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.v1.extension import Extension
from widgets.words import several

MOST_NAMED = 5
MOST_LISTED = 50
PARTIAL = "The dump may be partial, so what it lacks may exist on the cluster."

KindAndKey = tuple[str, str, str]
"""Kind, namespace and name."""
Party = Operator | Extension
_V1_KINDS = {query.resource.kind for query in reading.OLM_V1}


def identity(obj: Json) -> KindAndKey:
    return text_at(obj, "kind"), *key_of(obj)


@dataclass(frozen=True)
class Diagnosis:
    """A `Finding`, with the objects behind it and the repairs for it."""

    level: Level
    check: str
    culprit: KindAndKey
    cause: str
    evidence: Sequence[str] = ()
    """Empty lines are left out."""
    fix: str = ""
    operators: Sequence[Party] = field(default=(), repr=False)
    """The operators that are at fault, or whose own install this is about."""
    blocks: Sequence[Party] = field(default=(), repr=False)
    """The operators that are blocked through no fault of their own."""
    objects: Sequence[Json] = field(default=(), repr=False)
    repairs: Sequence[Repair] = field(default=(), repr=False)
    """The one that changes least comes first."""
    certain: bool = True
    """False if the finding rests on an object's absence from a partial dump."""
    halts: bool = False
    """OLM resolves a namespace as a unit, and this stops it."""
    explains: Sequence[KindAndKey] = ()
    """Findings about these objects are only its symptoms, and are left out."""

    @cached_property
    def finding(self) -> Finding:
        return Finding(
            Section.PLAN,
            self.level,
            self.check,
            self.subject,
            self.message,
            fix=self.fix,
            evidence=tuple(self.proof),
            covers=(self.subject,),
        )

    @property
    def id(self) -> str:
        return self.finding.id(self.operators[0].package if len(self.operators) == 1 else "")

    @property
    def key(self) -> tuple[str, KindAndKey]:
        return self.check, self.culprit

    @property
    def subject(self) -> str:
        kind, namespace, name = self.culprit
        return f"{kind} {qualified(namespace, name)}".strip()

    @property
    def namespace(self) -> str:
        kind, namespace, name = self.culprit
        home = self.operators[0].namespace if self.operators else ""
        return name if kind == "Namespace" else namespace or home

    @property
    def message(self) -> str:
        return self.cause if self.certain else f"Possible cause: {self.cause}"

    @property
    def proof(self) -> list[str]:
        return [*dict.fromkeys(filter(None, self.evidence)), *([] if self.certain else [PARTIAL])]

    @property
    def blocked(self) -> str:
        names = [_name(op, self.namespace) for op in self.blocks[:MOST_NAMED]]
        return several(names + [""] * (len(self.blocks) - len(names)))

    def documents(self) -> list[Json]:
        found = [*self.objects, *(obj for op in self.operators for obj in _objects_of(op))]
        return list({identity(obj): obj for obj in found if obj}.values())

    def shown(self) -> list[Json]:
        """The objects to show. If the object at fault is missing, those of its first victims."""
        victims = [obj for op in self.blocks[:MOST_NAMED] for obj in _objects_of(op)]
        return self.documents() or victims

    def is_about(self, asked: set[KindAndKey]) -> bool:
        return self.culprit in asked or not asked.isdisjoint(map(identity, self.documents()))


def explaining(findings: Iterable[Diagnosis], asked: set[KindAndKey]) -> list[Diagnosis]:
    """The findings that explain one of these objects, or may hide the explanation."""
    of_v1 = any(kind in _V1_KINDS for kind, _, _ in asked)
    # All the culprits of a namespace share one list of neighbours, which is searched once.
    searched: dict[int, bool] = {}

    def concerns(finding: Diagnosis) -> bool:
        kind, blocks = finding.culprit[0], finding.blocks
        if finding.level == Level.UNCHECKED and not finding.operators:
            return kind == "Dump" or (kind in _V1_KINDS) == of_v1
        if id(blocks) not in searched:
            searched[id(blocks)] = any(
                identity(o) in asked for op in blocks for o in _objects_of(op)
            )
        return searched[id(blocks)] or finding.is_about(asked)

    return list(filter(concerns, findings))


def _objects_of(op: Party) -> Iterable[Json]:
    if isinstance(op, Extension):
        return [op.obj]
    return filter(None, (op.subscription, op.newest_csv, op.csv, op.plan))


def _name(op: Party, home: str = "") -> str:
    return op.package if op.namespace == home else qualified(op.namespace, op.package)


def blame(op: Operator) -> KindAndKey:
    return identity(op.subscription or op.newest_csv)


def to_json(diagnosis: Diagnosis) -> Json:
    finding = diagnosis.finding
    return {
        "id": diagnosis.id,
        "level": finding.level,
        "check": finding.check,
        "subject": finding.subject,
        "namespace": diagnosis.namespace or None,
        "message": finding.message,
        "evidence": list(finding.evidence),
        "fix": finding.fix or None,
        "certain": diagnosis.certain,
        "operators": [_name(op) for op in diagnosis.operators],
        "blocks": [_name(op) for op in diagnosis.blocks[:MOST_LISTED]],
        "blocksTotal": len(diagnosis.blocks),
        "repairs": [repair.label for repair in diagnosis.repairs],
    }
