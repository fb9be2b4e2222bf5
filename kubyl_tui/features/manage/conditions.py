"""An operator's OperatorConditions: one for each of its CSVs."""

from dataclasses import dataclass, field

from kubyl_kube.cache import Cache
from kubyl_kube.feed import Query
from kubyl_kube.objects import Json, conditions_of, created_at, key_of, name_of, text_at
from kubyl_tui.olm import csvs, kinds, queries, upgradeable
from kubyl_tui.olm.join import Operator, as_it_is_now
from kubyl_tui.shell.subjects import Column, Subject, Tone


@dataclass(frozen=True)
class OperatorConditionRow:
    obj: Json = field(repr=False)
    successor: Json = field(repr=False)
    """The CSV that is replacing this one's; empty if there is none."""

    @property
    def held(self) -> bool:
        return upgradeable.decide(self.obj)[0]

    @property
    def status(self) -> tuple[str, Tone]:
        if self.held:
            return "Holds upgrades", "warning"
        # An override that allows is a safety check switched off.
        return "Allows upgrades", "warning" if upgradeable.override_of(self.obj) else "good"

    @property
    def held_version(self) -> str:
        """The version that would start as soon as the hold ended."""
        waits = self.held and csvs.phase_of(self.successor) in ("", "Pending")
        return csvs.version_of(self.successor) if waits else ""

    @property
    def stale(self) -> list[Json]:
        return [said for said in conditions_of(self.obj) if upgradeable.is_stale(said, self.obj)]


def conditions_subject(op: Operator) -> Subject[OperatorConditionRow]:
    query = Query(kinds.OPERATOR_CONDITIONS, op.namespace)

    def rows(cache: Cache) -> list[OperatorConditionRow]:
        lineages = csvs.Lineages(queries.by_namespace(cache.objects(queries.CSVS))[op.namespace])
        now = as_it_is_now(cache, op)
        lineage = lineages.through(name_of(now.newest_csv)) or lineages.through(name_of(now.csv))
        return [
            OperatorConditionRow(holder, successor)
            for csv, successor in zip(lineage, [*lineage[1:], {}], strict=False)
            if (holder := cache[query].objects.get(key_of(csv)))
        ]

    return Subject(
        queries=(query, queries.CSVS),
        extras=(queries.SUBSCRIPTIONS,),
        rows=rows,
        key=lambda row: key_of(row.obj),
        columns=(
            Column("Name", lambda row: name_of(row.obj)),
            Column("Status", lambda row: row.status[0], tone=lambda row: row.status[1]),
            Column("Override", lambda row: text_at(upgradeable.override_of(row.obj), "status")),
            Column("Waiting", lambda row: row.held_version),
            Column("Age", lambda row: created_at(row.obj), optional=True),
        ),
        empty=f"No OperatorCondition was found for {op.package}.\nWith none, OLM holds nothing.",
        not_installed=queries.NO_OLM,
    )
