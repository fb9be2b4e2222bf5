"""Which existing instances a new CRD refuses, and which of their fields it loses."""

import asyncio
import hashlib
import json
from collections.abc import Callable, Iterator
from functools import cached_property

from kubyl_kube.dump_index import has_masked_values
from kubyl_kube.errors import ApiError, KubeError, NotInDump
from kubyl_kube.objects import Json, Key, annotations_of, key_of, qualified
from kubyl_kube.source import Source
from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.crd_changes import CrdPair
from kubyl_tui.domain.findings import Finding, Level, Section, Unread
from kubyl_tui.domain.schema_changes import Effect, SchemaChange, schema_changes
from kubyl_tui.domain.schemas import places, pruned
from kubyl_tui.domain.validation import UnusableSchema, Validator, Violation
from widgets.words import counted

JUDGED = "kubyl-tui/judged"
TALLY = "instances-read"
_MAY_BE_MISSING = Unread("kubyl-tui did not make this dump, so instances may be missing from it")


class Judge:
    """Writes and reads the judgements of one schema."""

    def __init__(self, schema: Json) -> None:
        self._schema = schema

    @cached_property
    def _digest(self) -> str:
        return hashlib.sha256(json.dumps(self._schema, sort_keys=True).encode()).hexdigest()[:16]

    @cached_property
    def _validator(self) -> Validator:
        return Validator(self._schema, quote_values=False)

    def record(self, instance: Json, masked: Json, clean: Callable[[str], str]) -> None:
        """Notes on `masked` what is wrong with `instance`. Raises `UnusableSchema`."""
        self._validator.undecided.clear()
        found = [[clean(v.field), clean(v.problem)] for v in self._validator.violations(instance)]
        judgement = {"violations": found, "undecided": sorted(self._validator.undecided)}
        judgements = json.dumps(_judgements(masked) | {self._digest: judgement})
        masked["metadata"]["annotations"] = annotations_of(masked) | {JUDGED: judgements}

    def recall(self, masked: Json) -> tuple[list[Violation], set[str]] | None:
        """The violations, and the rules that could not be applied. None if it was not judged."""
        try:
            judgement = _judgements(masked)[self._digest]
            found = [Violation(str(field), str(why)) for field, why in judgement["violations"]]
            return found, set(map(str, judgement["undecided"]))
        except (LookupError, TypeError, ValueError):
            return None


def _judgements(masked: Json) -> Json:
    try:
        return dict(json.loads(annotations_of(masked)[JUDGED]))
    except (LookupError, TypeError, ValueError):
        return {}


class Inspection:
    """The instances of one CRD as one API version serves them, taken a page at a time."""

    def __init__(self, old: Crd, new: Crd, version: str, changes: list[SchemaChange]) -> None:
        self.old, self.new, self.version = old, new, version
        self.seen: set[Key] = set()
        self.unconverted = 0
        self.unjudged = 0
        """How many have masked values, and no stored judgement by the new schema."""
        self.validator: Validator | None = None
        self._judge: Judge | None = None
        self._removed = [change.path for change in changes if change.effect == Effect.REMOVES]
        # With no webhook, what is written in any version is saved through the storage schema.
        passes_through = {version} if new.has_webhook else {version, new.storage}
        schemas = [new.schema(name) for name in passes_through & new.versions.keys()]
        self._pruning = [
            schema
            for schema in schemas
            if new.prunes and (not old.prunes or _loses_fields(old.schema(version), schema))
        ]
        rejects = any(change.effect == Effect.REJECTS for change in changes)
        self.at_stake = bool(rejects or self._pruning or self._removed)
        """Whether the upgrade could refuse or prune an instance that is valid today."""

    def look_at(self, page: list[Json], *, from_dump: bool) -> list[Finding]:
        if page and not self.validator and self.version in self.new.served:
            self.validator = Validator(self.new.schema(self.version))
            self._judge = Judge(self.new.schema(self.version)) if from_dump else None
        api_version = self.old.resource(self.version).api_version
        findings: list[Finding] = []
        for instance in page:
            # A dump keeps the version it was saved in, and only a webhook converts differently.
            if instance["apiVersion"] != api_version and self.old.has_webhook:
                self.unconverted += 1
            else:
                self.seen.add(key_of(instance))
                findings += self._faults(instance | {"apiVersion": api_version})
        return findings

    def _violations(self, instance: Json) -> Iterator[Violation]:
        if not self.validator:
            return
        if not (self._judge and has_masked_values(instance)):
            yield from self.validator.violations(instance)
        elif stored := self._judge.recall(instance):
            violations, undecided = stored
            self.validator.undecided.update(undecided)
            yield from violations
        else:
            self.unjudged += 1

    def _faults(self, instance: Json) -> Iterator[Finding]:
        who = f"{self.old.kind} {qualified(*key_of(instance))}"
        for violation in self._violations(instance):
            if self.new.declares_webhook:
                level, outcome = Level.WARNING, "OLM goes on, and trusts the conversion webhook"
            else:
                level, outcome = Level.BLOCKER, "OLM will refuse the upgrade"
            message = f"{violation.problem} (new {self.version} schema). {outcome}."
            yield _finding(level, "instance-invalid", f"{who} {violation.field}", message)
        dropped = {field for schema in self._pruning for field in pruned(instance, schema)}
        if dropped and self.old.prunes:
            dropped -= set(pruned(instance, self.old.schema(self.version)))
        removed = {field for path in self._removed for field in places(instance, path)}
        for field in sorted(dropped | removed):
            fate = "will be lost" if field in dropped else "is kept, but may be ignored"
            message = f"The value {fate}: the new schema has no such field."
            yield _finding(Level.WARNING, "instance-field-removed", f"{who} {field}", message)


def _loses_fields(old: Json, new: Json) -> bool:
    return any(change.loses_data for change in schema_changes(old, new))


async def instance_findings(
    source: Source, pair: CrdPair, progress: Callable[[str], None]
) -> list[Finding]:
    old, new = pair.old, pair.new
    for side in (old, new):
        if isinstance(side, Unread):
            return [side.finding(Section.INSTANCES, "instances", pair.name, "its instances")]
    if old is None and source.is_foreign_dump:
        message = f"The CRD is taken to be new, but {_MAY_BE_MISSING.why}."
        return [_finding(Level.INFO, "instances-unread", pair.name, message)]
    if not isinstance(old, Crd) or not old.served:
        return []
    if not isinstance(new, Crd):
        return await _left_behind(source, old)
    # OLM reads every version that both serve. With none, pruning can still lose data.
    versions = [version for version in new.served if version in old.served] or old.served[-1:]
    findings: dict[tuple[str, str], list[Finding]] = {}
    seen: set[Key] = set()
    for version in versions:
        changes = pair.changes.get(version, [])
        inspection = await asyncio.to_thread(Inspection, old, new, version, changes)
        found: dict[tuple[str, str], list[Finding]] = {}
        for finding in await _inspect(source, inspection, progress):
            found.setdefault((finding.check, finding.subject), []).append(finding)
        # The same field failing in two versions is one thing to correct.
        findings |= found
        seen |= inspection.seen
    flat = [finding for alike in findings.values() for finding in alike]
    if seen or not flat:
        message = f"{counted(len(seen), 'instance')} checked as {', '.join(versions)}."
        flat.append(_finding(Level.INFO, TALLY, pair.name, message))
    return flat


async def _inspect(
    source: Source, inspection: Inspection, progress: Callable[[str], None]
) -> list[Finding]:
    crd, version = inspection.old, inspection.version
    findings: list[Finding] = []

    def unchecked(unread: Unread, *, matters: bool = True) -> None:
        what = "its instances"
        if matters:
            findings.append(
                unread.finding(Section.INSTANCES, "instances", f"{crd.name} {version}", what)
            )
        else:
            message = f"The change can refuse or prune nothing, but {unread.why}."
            findings.append(_finding(Level.INFO, "instances-unread", crd.name, message))

    try:
        async for page in source.pages(crd.resource(version)):
            findings += await asyncio.to_thread(inspection.look_at, page, from_dump=source.is_dump)
            progress(f"Checked {len(inspection.seen):,} of kind {crd.kind}")
        if source.is_foreign_dump:
            unchecked(_MAY_BE_MISSING, matters=inspection.at_stake)
    except NotInDump as error:
        unchecked(Unread(str(error)), matters=inspection.at_stake)
    except UnusableSchema as error:
        unchecked(Unread(f"the new schema cannot be used: {error}"))
    except KubeError as error:
        if isinstance(error, ApiError) and "conversion webhook" in error.message:
            message = f"They cannot be listed, so OLM will refuse the upgrade: {error.message}"
            findings.append(
                _finding(Level.BLOCKER, "instances-unlistable", f"{crd.name} {version}", message)
            )
        else:
            unchecked(Unread.of(error, f"list {crd.name} in all namespaces"))
    if inspection.unconverted:
        why = "the dump holds them in another version, which only a webhook converts"
        unchecked(Unread(why), matters=inspection.at_stake)
    if inspection.unjudged:
        why = (
            "the dump masks their values, and was not taken while this upgrade waited."
            " Take a new dump, with --keep-values if no plan waits"
        )
        unchecked(Unread(why))
    if inspection.validator and (undecided := inspection.validator.undecided):
        unchecked(Unread(f"this review cannot apply {', '.join(sorted(undecided))}"))
    return findings


async def _left_behind(source: Source, crd: Crd) -> list[Finding]:
    try:
        instances = await source.list_all(crd.resource(crd.served[-1]))
    except KubeError as error:
        unread = Unread.of(error, f"list {crd.name} in all namespaces")
        return [unread.finding(Section.INSTANCES, "instances", crd.name, "what is left behind")]
    message = "The new version no longer owns this kind, so nothing may act on it."
    findings = [
        _finding(
            Level.WARNING, "instance-orphaned", f"{crd.kind} {qualified(*key_of(obj))}", message
        )
        for obj in instances
    ]
    if source.is_foreign_dump:
        what = "all that is left behind"
        findings.append(_MAY_BE_MISSING.finding(Section.INSTANCES, "instances", crd.name, what))
    return findings


def _finding(level: Level, check: str, subject: str, message: str) -> Finding:
    return Finding(Section.INSTANCES, level, check, subject, message)
