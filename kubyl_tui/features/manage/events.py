"""The events about an operator's Subscription, plans, CSVs, Deployments and pods."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from kubyl_kube.cache import Cache
from kubyl_kube.feed import Query
from kubyl_kube.kinds import EVENTS
from kubyl_kube.objects import Json, created_at, dig, key_of, name_of, parse_time, text_at
from kubyl_tui.olm import kinds, plans, queries
from kubyl_tui.olm.join import Operator, as_it_is_now
from kubyl_tui.olm.workloads import deployments_of, is_made_by
from kubyl_tui.shell.subjects import Column, Subject, Tone

_NEVER = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Event:
    obj: Json = field(repr=False)

    @property
    def about(self) -> tuple[str, str]:
        return self.text("involvedObject", "kind"), self.text("involvedObject", "name")

    @property
    def tone(self) -> Tone:
        return "warning" if self.text("type") == "Warning" else "muted"

    @property
    def first_seen(self) -> datetime | None:
        return self._time("firstTimestamp") or self._time("eventTime") or created_at(self.obj)

    @property
    def last_seen(self) -> datetime | None:
        """Events written through events.k8s.io keep their repeats in `series`."""
        last = self._time("series", "lastObservedTime") or self._time("lastTimestamp")
        return last or self.first_seen

    @property
    def count(self) -> int:
        count = dig(self.obj, "series", "count") or self.obj.get("count")
        return count if isinstance(count, int) and count > 0 else 1

    def text(self, *path: str) -> str:
        return text_at(self.obj, *path)

    def _time(self, *path: str) -> datetime | None:
        return parse_time(dig(self.obj, *path))


def events_about(op: Operator, events: list[Json], all_plans: list[Json]) -> list[Event]:
    """Latest first. `events` are those of the operator's namespace."""
    wanted = text_at(op.subscription, "status", "currentCSV")
    replaced = text_at(op.csv, "spec", "replaces")
    versions = {name_of(op.csv), name_of(op.newest_csv), wanted, replaced} - {""}
    parts = {
        (kinds.SUBSCRIPTIONS.kind, name_of(op.subscription)),
        *((kinds.CSVS.kind, name) for name in versions),
        *((kinds.OPERATOR_CONDITIONS.kind, name) for name in versions),
        *(
            (kinds.INSTALL_PLANS.kind, name_of(plan))
            for plan in all_plans
            if key_of(plan)[0] == op.namespace and versions.intersection(plans.csv_names(plan))
        ),
    }
    deployments = deployments_of(op)

    def concerns(kind: str, name: str) -> bool:
        return (kind, name) in parts or any(is_made_by(d, kind, name) for d in deployments)

    found = [event for event in map(Event, events) if concerns(*event.about)]
    return sorted(found, key=lambda e: (e.last_seen or _NEVER, name_of(e.obj)), reverse=True)


def events_subject(op: Operator) -> Subject[Event]:
    query = Query(EVENTS, op.namespace)

    def rows(cache: Cache) -> list[Event]:
        now = as_it_is_now(cache, op)
        return events_about(now, cache.objects(query), cache.objects(queries.INSTALL_PLANS))

    return Subject(
        queries=(query,),
        extras=(queries.SUBSCRIPTIONS, queries.CSVS, queries.INSTALL_PLANS),
        rows=rows,
        key=lambda event: key_of(event.obj),
        columns=(
            Column("Age", lambda event: event.last_seen),
            Column("Status", lambda event: event.text("reason"), tone=lambda event: event.tone),
            Column("Kind", lambda event: _short(event.about[0])),
            Column("Name", lambda event: event.about[1], optional=True),
            Column("Count", lambda e: f"{e.count:,}", order=lambda e: e.count, optional=True),
            Column("Message", lambda event: event.text("message")),
        ),
        empty=f"There are no events about {op.package}.\nClusters drop them within hours.",
        not_installed="This cluster does not serve events.",
    )


def _short(kind: str) -> str:
    return "CSV" if kind == kinds.CSVS.kind else kind
