"""Reads a CRD's instances, and finds which a new CRD refuses and which of their fields it loses."""

import asyncio
from collections.abc import Callable, Iterator
from copy import copy

from kubyl_kube.dump_index import has_masked_values
from kubyl_kube.errors import ApiError, KubeError, NotInDump
from kubyl_kube.kinds import CRDS
from kubyl_kube.managed_fields import writers_of
from kubyl_kube.objects import Json, key_of, name_of, namespace_of, text_at
from kubyl_kube.source import Source
from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.crd_changes import CrdChange, CrdPair
from kubyl_tui.domain.findings import Level, Unread
from kubyl_tui.domain.foresight import Foreseen
from kubyl_tui.domain.instance_facts import Gap, InstanceFacts, InvalidField, LostField
from kubyl_tui.domain.instances import instance_pages
from kubyl_tui.domain.judgements import Judge
from kubyl_tui.domain.reading import find
from kubyl_tui.domain.schema_changes import Effect, SchemaChange, loses_fields
from kubyl_tui.domain.schemas import Place, defaulted, pruned, show_path, values_at, without_unknown
from kubyl_tui.domain.validation import UnusableSchema, Validator, Violation

_NEW_DUMP = "Review the cluster itself, or a dump that kubyl-tui takes while the plan waits."
MAY_BE_MISSING = Unread(
    "kubyl-tui did not make this dump, so instances may be missing from it", fix=_NEW_DUMP
)
_UNCONVERTED = Unread(
    "the instances can be read only in another version, which differs", fix=_NEW_DUMP
)
_UNASKED = Unread(
    "only the conversion webhook gives this version, and a dump cannot show that it answers",
    fix=_NEW_DUMP,
)
_UNJUDGED = Unread(
    "the dump masks the instances' values, and was not taken while this upgrade waited",
    fix="Take a new dump, with --keep-values if no plan waits.",
)


async def examined(
    source: Source, pair: CrdPair, progress: Callable[[str], None] = lambda doing: None
) -> CrdPair:
    """The pair with its `instances`. What cannot be read becomes a gap in them."""
    if isinstance(source, Foreseen) and source.writes(CRDS.ref(pair.name)):
        today = await find(source.today, CRDS.ref(pair.name))
        pair = copy(pair)
        pair.live = Crd.of(today) if isinstance(today, dict) else today
    old, new, live, facts = pair.old, pair.new, pair.live or pair.old, InstanceFacts()
    if unread := next((side for side in (old, new, live) if isinstance(side, Unread)), None):
        facts.gaps, facts.readable = [Gap("", unread)], False
    elif old is None and source.is_foreign_dump:
        facts.gaps.append(Gap("", MAY_BE_MISSING, matters=False))
    elif isinstance(old, Crd) and isinstance(live, Crd) and old.served and live.served:
        if isinstance(new, Crd):
            facts.versions = _versions_to_read(old, new)
            for version in facts.versions:
                inspection = await asyncio.to_thread(_Inspection, pair, version, facts)
                await inspection.read(source, progress)
        else:
            await _list_only(source, live, facts)
    return pair.with_instances(facts)


def _versions_to_read(old: Crd, new: Crd) -> list[str]:
    """Instances are validated in each version that both serve. Only a stored one shows all."""
    shared = [version for version in new.served if version in old.served]
    stored = [version for version in old.stored_versions if version in old.served]
    return list(dict.fromkeys([*shared, *stored])) or old.served[-1:]


async def _list_only(source: Source, crd: Crd, facts: InstanceFacts) -> None:
    async for page in instance_pages(source, crd.document):
        if isinstance(page, Unread):
            facts.gaps.append(Gap("", page))
        else:
            facts.seen.update(map(key_of, page))
    if source.is_foreign_dump and not facts.gaps:
        facts.gaps.append(Gap("", MAY_BE_MISSING))


class _Inspection:
    """The instances as one API version serves them, taken a page at a time."""

    def __init__(self, pair: CrdPair, version: str, facts: InstanceFacts) -> None:
        old, new, live = pair.old, pair.new, pair.live or pair.old
        assert isinstance(old, Crd) and isinstance(new, Crd) and isinstance(live, Crd)
        self.old, self.new, self.live, self.version, self.facts = old, new, live, version, facts
        self._resource = old.resource(version)
        self._validator: Validator | None = None
        self._judge = Judge(new.schema(version)) if version in new.served else None
        self._doubts: set[Unread] = set()
        self._shows_all: dict[str, bool] = {}
        changes = [change for change in pair.changes if change.of_schema]
        self._risky = [
            change for change in changes if change.level != Level.INFO and self._concerns(change)
        ]
        own = [c.of_schema for c in changes if c.of_schema and _is_within(c, version)]
        self._removed = [change.path for change in own if change.effect == Effect.REMOVES]
        self._pruning = [
            name
            for name in _passes_through(new, version)
            if new.prunes and (not old.prunes or pair.loses_fields(version, name))
        ]
        rejects = self._judge and any(change.effect == Effect.REJECTS for change in own)
        self._at_stake = bool(rejects or self._pruning or self._removed)
        """Whether the upgrade could refuse or prune an instance that is valid today."""
        # Only managedFields show that an unserved version is in use. A served one has its warning.
        drops = any((c.check, c.level) == ("version-dropped", Level.INFO) for c in pair.changes)
        self._needs_all = self._at_stake or drops

    async def read(self, source: Source, progress: Callable[[str], None]) -> None:
        live, facts, version = self.live, self.facts, self.version
        fallback = live.storage if live.storage in live.served else live.served[-1]
        listed_as = version if version in live.served else fallback
        try:
            async for page in source.with_managed_fields().pages(live.resource(listed_as)):
                facts.writers_unknown |= source.is_dump and None in map(writers_of, page)
                await asyncio.to_thread(self._look_at, page)
                progress(f"Checked {len(facts.seen):,} of kind {live.kind}")
            if source.is_foreign_dump:
                facts.gaps.append(Gap(version, MAY_BE_MISSING, self._needs_all))
        except NotInDump as error:
            facts.gaps.append(Gap(version, Unread(str(error), fix=_NEW_DUMP), self._needs_all))
        except UnusableSchema as error:
            facts.gaps.append(Gap(version, Unread(f"the new schema cannot be used: {error}")))
            facts.readable = False
        except KubeError as error:
            down = isinstance(error, ApiError) and "conversion webhook" in error.message
            unread = Unread.of(error, f"list {live.name} in all namespaces")
            facts.gaps.append(Gap(version, unread, webhook_down=down))
            facts.readable = False
        if _UNCONVERTED in self._doubts and live.has_webhook and source.is_foreign_dump:
            # Even an unchanged CRD is listed in each version, which fails if the webhook is down.
            facts.gaps.append(Gap(version, _UNASKED))
        elif _UNCONVERTED in self._doubts:
            facts.gaps.append(Gap(version, _UNCONVERTED, self._at_stake))
        if _UNJUDGED in self._doubts:
            facts.gaps.append(Gap(version, _UNJUDGED))
        if self._validator and (undecided := self._validator.undecided):
            unread = Unread(f"this review cannot apply {', '.join(sorted(undecided))}")
            facts.gaps.append(Gap(version, unread))

    def _look_at(self, page: list[Json]) -> None:
        if page and self._judge and not self._validator:
            self._validator = Validator(self.new.schema(self.version))
        for listed in page:
            key = key_of(listed)
            for entry in writers_of(listed) or ():
                self.facts.managed_as.setdefault(_version_of(entry), set()).add(key)
                if not entry.get("subresource"):
                    self.facts.written_as.setdefault(_version_of(entry), set()).add(key)
            instance = self._as_served(listed)
            violations = self._violations(instance) if instance else None
            if instance:
                self.facts.seen.add(key)
                ref = self._resource.ref(name_of(instance), namespace_of(instance))
                self.facts.invalid += (InvalidField(ref, *found) for found in violations or ())
                self.facts.lost += (LostField(ref, *found) for found in self._losses(instance))
            for change in self._risky:
                # Whether an instance passes says something only of the schema that it was tried on.
                tried = violations if _is_within(change, self.version) else None
                bears = change.of_schema and _bears_on(change.of_schema, instance or listed, tried)
                if bears:
                    self.facts.touched.setdefault((change.check, change.part), set()).add(key)
                elif bears is None:
                    self.facts.undecided.add((change.check, change.part))

    def _concerns(self, change: CrdChange) -> bool:
        """A change within a version that is read is left to the inspection of that version."""
        version = change.part[0]
        is_read = _is_within(change, version) and version in self.facts.versions
        return version == self.version or not is_read

    def _as_served(self, listed: Json) -> Json | None:
        """What the old CRD would answer with. None where only a webhook could tell."""
        old, held = self.old, _version_of(listed)
        if held == self.version and old is self.live:
            return listed
        if held != self.version and old.has_webhook:
            self._doubts.add(_UNCONVERTED)
            return None
        if self._pruning and not self._has_every_field(held):
            self._doubts.add(_UNCONVERTED)
        instance: Json = listed | {"apiVersion": self._resource.api_version}
        if old is not self.live:
            stored_as = self.live.storage if self.live.storage in old.versions else old.storage
            instance = defaulted(instance, old.schema(stored_as))
        return without_unknown(instance, old.schema(self.version)) if old.prunes else instance

    def _has_every_field(self, held: str) -> bool:
        """A dump's copy in one version lacks the stored fields that only another declares."""
        live, version = self.live, self.version
        if held not in self._shows_all:
            differs = held != version and version in live.stored_versions and held in live.versions
            hides = differs and loses_fields(live.schema(version), live.schema(held))
            self._shows_all[held] = not (hides and live.prunes)
        return self._shows_all[held]

    def _violations(self, instance: Json) -> list[Violation] | None:
        """None if the instance could not be tried on the whole of the new schema."""
        validator, judge = self._validator, self._judge
        if not (validator and judge):
            return None
        if not has_masked_values(instance):
            found = list(validator.violations(instance))
        elif stored := judge.recall(instance):
            found = stored[0]
            validator.undecided.update(stored[1])
        else:
            self._doubts.add(_UNJUDGED)
            return None
        return found or (None if validator.undecided else [])

    def _losses(self, instance: Json) -> Iterator[tuple[Place, str, bool]]:
        dropped = {
            place: name
            for name in reversed(self._pruning)
            for place in pruned(instance, self.new.schema(name))
        }
        if dropped and self.old.prunes:
            for place in pruned(instance, self.old.schema(self.version)):
                dropped.pop(place, None)
        yield from ((place, name, True) for place, name in dropped.items())
        for path in self._removed:
            for place, _ in values_at(instance, path):
                if place not in dropped:
                    yield place, self.version, False


def _passes_through(new: Crd, version: str) -> list[str]:
    """The versions of `new` whose schemas will prune what is stored, or read, as `version`."""
    names = [version]
    if not new.has_webhook:
        # Every write is saved through the storage schema, and must come through a served one.
        names += [new.storage, *([] if version in new.served else new.served[-1:])]
    return [name for name in dict.fromkeys(names) if name in new.versions]


def _is_within(change: CrdChange, version: str) -> bool:
    """Whether the change compares `version` with itself, and not with another version."""
    inner = change.of_schema
    return bool(inner and inner.check == change.check and change.part[0] == version)


def _bears_on(
    change: SchemaChange, instance: Json, violations: list[Violation] | None
) -> bool | None:
    """None if only a validation that was not made could tell."""
    path = change.path
    if change.check in ("required-added", "default-changed") and path:
        parents = [value for _, value in values_at(instance, path[:-1]) if isinstance(value, dict)]
        # A default is filled in at each read, so a value that is there may never have been set.
        return any(change.effect == Effect.ALTERS or path[-1] not in each for each in parents)
    if change.effect == Effect.REJECTS and violations is not None:
        fields = [violation.field for violation in violations]
        held = (show_path(at) if at else "" for at, _ in values_at(instance, path) if fields)
        return any(field.startswith(start) for start in held for field in fields)
    values = (value for _, value in values_at(instance, path))
    if change.check == "list-type-changed":
        return any(isinstance(value, list) and len(value) > 1 for value in values)
    holds = any(True for _ in values)
    return None if holds and change.effect == Effect.REJECTS else holds


def _version_of(obj: Json) -> str:
    return text_at(obj, "apiVersion").rpartition("/")[2]
