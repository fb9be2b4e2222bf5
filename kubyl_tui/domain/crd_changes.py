"""One CRD before and after an upgrade, and the differences as facts that name no installer."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

from kubyl_kube.objects import dig
from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.findings import Level, Unread, quoted
from kubyl_tui.domain.instance_facts import InstanceFacts
from kubyl_tui.domain.schema_changes import SchemaChange, loses_fields, schema_changes

DEPRECATED = "version-deprecated"


class CrdChange(NamedTuple):
    level: Level
    """The change's level if only the API server judges it, and no installer."""
    check: str
    part: tuple[str, ...]
    """The version and then the field's path, as far as the change has them."""
    message: str
    of_schema: SchemaChange | None = None


@dataclass(eq=False)
class CrdPair:
    """None is a CRD that is known not to be there."""

    name: str
    old: Crd | Unread | None
    new: Crd | Unread | None
    live: Crd | Unread | None = None
    """The cluster's CRD, where `old` is a state that earlier upgrades would leave."""
    instances: InstanceFacts | None = None
    """None where the instances were not looked at. `inspection.examined` fills it."""

    def __post_init__(self) -> None:
        self._loses: dict[tuple[str, str], bool] = {}

    def loses_fields(self, old_version: str, new_version: str) -> bool:
        """Whether the new CRD's `new_version` prunes a field of the old CRD's `old_version`."""
        assert isinstance(self.old, Crd) and isinstance(self.new, Crd)
        if (versions := (old_version, new_version)) not in self._loses:
            old, new = self.old.schema(old_version), self.new.schema(new_version)
            self._loses[versions] = loses_fields(old, new)
        return self._loses[versions]

    def with_instances(self, facts: InstanceFacts) -> "CrdPair":
        pair = copy(self)  # Unlike `replace`, this keeps the comparisons that are cached.
        pair.instances = facts
        return pair

    @cached_property
    def state(self) -> str:
        if isinstance(self.old, Unread) or isinstance(self.new, Unread):
            return "unread"
        if self.old is None or self.new is None:
            return "removed" if self.old else "new"
        return "unchanged" if self.old.spec == self.new.spec else "changed"

    @cached_property
    def changes(self) -> list[CrdChange]:
        if isinstance(self.old, Unread) or isinstance(self.new, Unread):
            return []
        return list(_differences(self.old, self.new))


def _differences(old: Crd | None, new: Crd | None) -> Iterator[CrdChange]:
    if new is None:
        message = "The new version does not ship this CRD. The CRD stays, with no operator."
        yield CrdChange(Level.WARNING, "crd-removed", (), message)
        return
    if sum(version["storage"] for version in new.versions.values()) != 1:
        message = "The CRD must have exactly one storage version, or the API server refuses it."
        yield CrdChange(Level.BLOCKER, "storage-version", (), message)
    if old is None:
        yield CrdChange(Level.INFO, "crd-added", (), f"New CRD, serving {', '.join(new.served)}.")
        return
    yield from _whole_crd(old, new)
    yield from _versions(old, new)
    shared = (version for version in new.versions if version in old.versions)
    named = {v: list(schema_changes(old.schema(v), new.schema(v))) for v in shared}
    for version, changes in named.items():
        # What is saved in a version is read through its schema, served or not.
        in_use = version in (*new.served, new.storage, *old.stored_versions)
        for change in changes:
            yield _of_schema(change, change.check, version, change.message, in_use=in_use)
    if old.spec != new.spec:
        lost = list(_lost_in_storage(old, new))
        yield from lost
        told = {change.part for change in lost}
        yield from (c for c in _between_versions(old, new, named) if c.part not in told)


def _of_schema(
    change: SchemaChange, check: str, version: str, message: str, *, in_use: bool = True
) -> CrdChange:
    level = Level.WARNING if in_use and not change.is_routine else Level.INFO
    return CrdChange(level, check, (version, *change.path), message, change)


_IMMUTABLE = {
    "scope-changed": ["scope"],
    "group-changed": ["group"],
    "kind-changed": ["names", "kind"],
    "plural-changed": ["names", "plural"],
}


def _whole_crd(old: Crd, new: Crd) -> Iterator[CrdChange]:
    for check, path in _IMMUTABLE.items():
        was, now = (dig(side.spec, *path) for side in (old, new))
        if was != now:
            message = f"The {path[-1]} changes from {was} to {now}, which the API server refuses."
            yield CrdChange(Level.BLOCKER, check, (), message)
    for field in ("shortNames", "categories", "singular"):
        was, now = (side.spec["names"].get(field, []) for side in (old, new))
        if was != now:
            message = f"Its {field} go from {quoted(was)} to {quoted(now)}."
            yield CrdChange(Level.INFO, "names-changed", (), message)
    if old.api_version != new.api_version:
        message = f"The CRD moves from {old.api_version} to {new.api_version}."
        yield CrdChange(Level.INFO, "crd-api-changed", (), message)
    if new.prunes and not old.prunes:
        message = "Fields that the schema does not declare were kept, and are now dropped."
        yield CrdChange(Level.WARNING, "unknown-fields-pruned", (), message)
    if new.has_webhook and not old.has_webhook:
        message = "A conversion webhook is added: reading instances will need the operator's pod."
        yield CrdChange(Level.INFO, "conversion-added", (), message)
    if old.has_webhook and not new.has_webhook:
        level = Level.WARNING if len(new.versions) > 1 else Level.INFO
        message = "The conversion webhook is removed: versions will differ in apiVersion alone."
        yield CrdChange(level, "conversion-removed", (), message)


def _versions(old: Crd, new: Crd) -> Iterator[CrdChange]:
    for name in dict.fromkeys([*old.stored_versions, *old.versions, *new.versions]):
        was, now, part = old.versions.get(name), new.versions.get(name), (name,)
        if now is None:
            yield dropped_version(old, name)
        elif was is None:
            yield CrdChange(Level.INFO, "version-added", part, f"Version {name} is added.")
        else:
            if was["served"] and not now["served"]:
                message = f"Version {name} is no longer served; clients that use it will fail."
                yield CrdChange(Level.WARNING, "version-unserved", part, message)
            if now["served"] and not was["served"]:
                message = f"Version {name} is now served."
                yield CrdChange(Level.INFO, "version-served", part, message)
            if now.get("deprecated") and not was.get("deprecated"):
                message = f"Version {name} is deprecated. {now.get('deprecationWarning', '')}"
                yield CrdChange(Level.INFO, DEPRECATED, part, message.strip())
            for subresource in dig(was, "subresources", default={}):
                if dig(now, "subresources", subresource) is None:
                    message = f"The {subresource} subresource is removed."
                    yield CrdChange(Level.WARNING, "subresource-removed", part, message)
    if old.storage != new.storage:
        message = f"The storage version changes from {old.storage} to {new.storage}."
        yield CrdChange(Level.INFO, "storage-moved", (new.storage,), message)


def dropped_version(old: Crd, name: str) -> CrdChange:
    if name in old.stored_versions:
        message = f"The new CRD drops {name}, a version in which instances may still be stored."
        return CrdChange(Level.BLOCKER, "stored-version", (name,), message)
    level = Level.WARNING if name in old.served else Level.INFO
    return CrdChange(
        level,
        "version-dropped",
        (name,),
        f"The new CRD drops {name}; clients that use that version will fail.",
    )


def _lost_in_storage(old: Crd, new: Crd) -> Iterator[CrdChange]:
    """With no webhook, every write is pruned to the storage version's schema."""
    if new.has_webhook or not new.prunes or old.storage == new.storage:
        return
    if old.storage and new.storage:
        for change in schema_changes(old.schema(old.storage), new.schema(new.storage)):
            if change.loses_data:
                message = (
                    f"The storage version changes from {old.storage} to {new.storage}, which"
                    " lacks this field. No webhook converts the field, so an instance loses its"
                    " value at the next write."
                )
                yield _of_schema(change, "storage-loses-field", new.storage, message)


def _between_versions(
    old: Crd, new: Crd, named: dict[str, list[SchemaChange]]
) -> Iterator[CrdChange]:
    """With no webhook, one object is served as every version, so their schemas must agree."""
    if new.has_webhook:
        return
    for lower, higher in combinations(new.served, 2):
        known = set(named.get(higher, ()))
        if lower in old.served and higher in old.served and not old.has_webhook:
            known.update(schema_changes(old.schema(lower), old.schema(higher)))
        for change in schema_changes(new.schema(lower), new.schema(higher)):
            if not change.is_routine and change not in known:
                message = f"From {lower} to {higher}, which no webhook converts: {change.message}"
                yield _of_schema(change, "versions-disagree", higher, message)
