"""One CRD before and after an upgrade, and what the difference means."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from kubyl_kube.objects import dig
from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.findings import Finding, Level, Section, Unread, quoted
from kubyl_tui.domain.schema_changes import Effect, SchemaChange, schema_changes
from kubyl_tui.domain.schemas import show_path

_Said = tuple[Level, str, tuple[str, ...], str]
"""Level, check, the version and field path that are meant, and message."""


@dataclass(frozen=True, eq=False)
class CrdPair:
    """None is a CRD that is known not to be there."""

    name: str
    old: Crd | Unread | None
    new: Crd | Unread | None

    @cached_property
    def state(self) -> str:
        if isinstance(self.old, Unread) or isinstance(self.new, Unread):
            return "unread"
        if self.old is None or self.new is None:
            return "removed" if self.old else "new"
        return "unchanged" if self.old.spec == self.new.spec else "changed"

    @cached_property
    def changes(self) -> dict[str, list[SchemaChange]]:
        """For each version that both sides have."""
        old, new = self.old, self.new
        if not (isinstance(old, Crd) and isinstance(new, Crd)):
            return {}
        shared = [version for version in new.versions if version in old.versions]
        return {v: list(schema_changes(old.schema(v), new.schema(v))) for v in shared}


def crd_findings(pair: CrdPair) -> Iterator[Finding]:
    for side in (pair.old, pair.new):
        if isinstance(side, Unread):
            what = "its schema changes, stored versions and instances"
            yield side.finding(Section.CRDS, "crd", pair.name, what)
            return
    for level, check, part, message in _differences(pair):
        subject = " ".join([pair.name, *part[:1], *([show_path(part[1:])] if part[1:] else [])])
        yield Finding(Section.CRDS, level, check, subject, message, (pair.name, *part))


def _differences(pair: CrdPair) -> Iterator[_Said]:
    old, new = pair.old, pair.new
    if not isinstance(new, Crd):
        message = "The new version does not ship this CRD. It stays, and nothing acts on it."
        yield Level.WARNING, "crd-removed", (), message
        return
    if sum(version["storage"] for version in new.versions.values()) != 1:
        message = "It must have exactly one storage version, or the API server refuses it."
        yield Level.BLOCKER, "storage-version", (), message
    if not isinstance(old, Crd):
        yield Level.INFO, "crd-added", (), f"New CRD, serving {', '.join(new.served)}."
        return
    yield from _whole_crd(old, new)
    yield from _versions(old, new)
    for version, changes in pair.changes.items():
        # What is saved in a version is read through its schema, served or not.
        in_use = version in (*new.served, new.storage, *old.stored_versions)
        for change in changes:
            level = Level.WARNING if in_use and change.effect != Effect.HARMLESS else Level.INFO
            yield level, change.check, (version, *change.path), change.message
    if pair.state == "changed":
        lost = list(_lost_in_storage(old, new))
        yield from lost
        told = {part for _, _, part, _ in lost}
        yield from (s for s in _between_versions(old, new, pair.changes) if s[2] not in told)


def _whole_crd(old: Crd, new: Crd) -> Iterator[_Said]:
    for *parent, field in (["scope"], ["group"], ["names", "kind"], ["names", "plural"]):
        was, now = (dig(side.spec, *parent, field) for side in (old, new))
        if was != now:
            message = f"The {field} changes from {was} to {now}, which the API server refuses."
            yield Level.BLOCKER, f"{field}-changed", (), message
    for field in ("shortNames", "categories", "singular"):
        was, now = (side.spec["names"].get(field, []) for side in (old, new))
        if was != now:
            message = f"Its {field} go from {quoted(was)} to {quoted(now)}."
            yield Level.INFO, "names-changed", (), message
    if old.api_version != new.api_version:
        message = f"The CRD moves from {old.api_version} to {new.api_version}."
        yield Level.INFO, "crd-api-changed", (), message
    if new.prunes and not old.prunes:
        message = "Fields that the schema does not declare were kept, and are now dropped."
        yield Level.WARNING, "unknown-fields-pruned", (), message
    if new.has_webhook and not old.has_webhook:
        message = "A conversion webhook is added: reading instances will need the operator's pod."
        yield Level.INFO, "conversion-added", (), message
    if old.has_webhook and not new.has_webhook:
        level = Level.WARNING if len(new.versions) > 1 else Level.INFO
        message = "The conversion webhook goes: versions will differ in apiVersion alone."
        yield level, "conversion-removed", (), message


def _versions(old: Crd, new: Crd) -> Iterator[_Said]:
    for name in dict.fromkeys([*old.stored_versions, *old.versions, *new.versions]):
        was, now = old.versions.get(name), new.versions.get(name)
        if now is None and name in old.stored_versions:
            message = (
                f"Stored version {name} is dropped, so OLM will refuse the upgrade (risk of data"
                " loss). Rewrite the instances in a version that stays, then take"
                f" {name} out of status.storedVersions."
            )
            yield Level.BLOCKER, "stored-version", (name,), message
        elif now is None:
            level = Level.WARNING if name in old.served else Level.INFO
            yield level, "version-dropped", (name,), f"Version {name} is dropped."
        elif was is None:
            yield Level.INFO, "version-added", (name,), f"Version {name} is added."
        else:
            if was["served"] and not now["served"]:
                message = f"Version {name} is no longer served; clients that use it will fail."
                yield Level.WARNING, "version-unserved", (name,), message
            if now["served"] and not was["served"]:
                yield Level.INFO, "version-served", (name,), f"Version {name} is now served."
            if now.get("deprecated") and not was.get("deprecated"):
                message = f"Version {name} is deprecated. {now.get('deprecationWarning', '')}"
                yield Level.INFO, "version-deprecated", (name,), message.strip()
            for subresource in dig(was, "subresources", default={}):
                if dig(now, "subresources", subresource) is None:
                    message = f"The {subresource} subresource is removed."
                    yield Level.WARNING, "subresource-removed", (name,), message
    if old.storage != new.storage:
        message = f"Storage moves from {old.storage} to {new.storage}."
        yield Level.INFO, "storage-moved", (new.storage,), message


def _lost_in_storage(old: Crd, new: Crd) -> Iterator[_Said]:
    """With no webhook, every write is pruned to the storage version's schema."""
    if new.has_webhook or not new.prunes or old.storage == new.storage:
        return
    if old.storage and new.storage:
        for change in schema_changes(old.schema(old.storage), new.schema(new.storage)):
            if change.loses_data:
                message = (
                    f"{old.storage} stored this and {new.storage} does not. No webhook converts"
                    " it, so the value is lost at an instance's next write."
                )
                yield Level.WARNING, "storage-loses-field", (new.storage, *change.path), message


def _between_versions(old: Crd, new: Crd, named: dict[str, list[SchemaChange]]) -> Iterator[_Said]:
    """With no webhook, one object is served as every version, so their schemas must agree."""
    if new.has_webhook:
        return
    for lower, higher in combinations(new.served, 2):
        known = set(named.get(higher, ()))
        if lower in old.served and higher in old.served and not old.has_webhook:
            known.update(schema_changes(old.schema(lower), old.schema(higher)))
        for change in schema_changes(new.schema(lower), new.schema(higher)):
            if change.effect != Effect.HARMLESS and change not in known:
                message = f"From {lower} to {higher}, which no webhook converts: {change.message}"
                part = (higher, *change.path)
                yield Level.WARNING, "versions-disagree", part, message
