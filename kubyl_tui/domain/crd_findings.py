"""Turns the facts on a CRD and its instances into findings, in one installer's words."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from kubyl_kube.objects import Key, qualified
from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.crd_changes import DEPRECATED, CrdChange, CrdPair
from kubyl_tui.domain.findings import Finding, Harm, Level, Section, Unread
from kubyl_tui.domain.instance_facts import Gap, InstanceFacts, instance_name
from kubyl_tui.domain.schemas import show_path
from widgets.words import counted, several

TALLY = "instances-read"
APPLY_FAILS = "apply-fails"
UNTOUCHED = "schema-changes"
ASK_PUBLISHER = "Stay on the installed version, and ask the publisher for a corrected one."
_CHECK_MANIFESTS = "Check the manifests that you apply, such as those in Git, against the new CRD."
_MOVE_CLIENTS = "Move manifests and clients to a version that stays served."
_WRITERS_UNKNOWN = Unread(
    "the dump has no managedFields", fix="Review the cluster itself, or a new dump from kubyl-tui."
)
_FIXES = {
    "stored-version": "Migrate the instances to a version that stays, then remove {version} from"
    " the CRD's status.storedVersions.",
    "crd-removed": "Move its instances to what replaces them, then delete the CRD.",
    "version-dropped": _MOVE_CLIENTS,
    "version-unserved": _MOVE_CLIENTS,
    "subresource-removed": "Check what uses the subresource, such as an autoscaler.",
    "conversion-removed": "Rewrite the instances in the storage version before you upgrade.",
}


class CrdPolicy:
    """What follows from a fact where only the API server objects. An installer adds its own."""

    stored_version_dropped = "The API server will refuse the CRD."

    def invalid_instance(self, new: Crd) -> tuple[Level, str]:
        return Level.WARNING, "The CRD is applied all the same, and writes to this field will fail."

    def unlistable(self, old: Crd, new: Crd, version: str) -> str:
        """Why the upgrade stops if instances cannot be listed as `version`; empty if it goes on."""
        return ""

    def refusals(self, old: Crd, new: Crd) -> Iterable[Finding]:
        """Changes that the API server takes and the installer does not. Each has its `place`."""
        return ()


def crd_findings(pair: CrdPair, installer: CrdPolicy) -> Iterator[Finding]:
    """On the CRD, and on its instances where they were examined."""
    old, new, facts = pair.old, pair.new, pair.instances
    if unread := next((side for side in (old, new) if isinstance(side, Unread)), None):
        what = "its schema changes, stored versions and instances"
        yield unread.finding(Section.CRDS, "crd", pair.name, what)
    if facts:
        yield from _on_instances(pair, facts, installer)
        yield from _on_managed_fields(pair, facts)
    refused = []
    if isinstance(old, Crd) and isinstance(new, Crd):
        refused = list(installer.refusals(old, new))
    yield from refused
    told, untouched = {finding.place for finding in refused}, []
    for change in pair.changes:
        finding = change_finding(pair.name, change, installer)
        if change.of_schema and finding.place in told:
            continue
        if not (facts and isinstance(old, Crd)):
            yield finding
        elif change.check == DEPRECATED:
            yield _deprecation(finding, old, facts)
        elif not change.of_schema or change.level == Level.INFO:
            yield finding
        elif keys := facts.touched.get((change.check, change.part)):
            yield _naming(replace(finding, harm=Harm.BREAKAGE), "This concerns", old, keys)
        elif facts.readable and (change.check, change.part) not in facts.undecided:
            untouched.append(finding)
            message = f"{finding.message.removesuffix('.')}. No instance that was read is affected."
            yield replace(finding, level=Level.INFO, message=message, fix="", harm=Harm.LATENT)
        else:
            yield finding
    if untouched and facts:
        yield _folded(pair.name, untouched, facts)


def place_name(place: tuple[str, ...]) -> str:
    return " ".join([*place[:2], *([show_path(place[2:])] if place[2:] else [])])


def change_finding(crd: str, change: CrdChange, installer: CrdPolicy) -> Finding:
    place, message, fix = (crd, *change.part), change.message, ""
    if change.check == "stored-version":
        message += f" {installer.stored_version_dropped}"
    if change.level != Level.INFO:
        usual = ASK_PUBLISHER if change.level == Level.BLOCKER else _CHECK_MANIFESTS
        fix = _FIXES.get(change.check, usual).format(version="".join(change.part[:1]))
    return Finding(Section.CRDS, change.level, change.check, place_name(place), message, place, fix)


def _naming(finding: Finding, lead: str, crd: Crd, keys: set[Key]) -> Finding:
    names = sorted(qualified(*key) for key in keys)
    return replace(
        finding,
        message=f"{finding.message.removesuffix('.')}. {lead} {crd.kind} {several(names, 3)}.",
        covers=(finding.subject, finding.message, *names),
    )


def _deprecation(finding: Finding, old: Crd, facts: InstanceFacts) -> Finding:
    """A note, since nothing breaks yet. Its fix brings it into a review's summary."""
    version = finding.place[1]
    stored = facts.seen if version in old.stored_versions else set()
    if not (keys := facts.written_as.get(version, set()) | stored):
        return finding
    fix = f"Move manifests and clients off {version} before a later release drops it."
    return _naming(replace(finding, fix=fix), f"{version} is in use by", old, keys)


def _folded(crd: str, changes: list[Finding], facts: InstanceFacts) -> Finding:
    fields = list(dict.fromkeys(show_path(change.place[2:]) for change in changes))
    which = "that could be read" if facts.gaps else "that exists"
    message = (
        f"{counted(len(changes), 'schema change')} could refuse or alter a manifest, but no"
        f" instance {which} is affected: {several(fields, 3)}."
    )
    lines = tuple(f"{c.place[1]} {show_path(c.place[2:])}: {c.message}" for c in changes)
    finding = Finding(Section.CRDS, Level.WARNING, UNTOUCHED, crd, message, changes[0].place)
    return replace(
        finding, fix=_CHECK_MANIFESTS, evidence=lines, harm=Harm.LATENT, covers=(crd, *lines)
    )


def _on_instances(pair: CrdPair, facts: InstanceFacts, installer: CrdPolicy) -> Iterator[Finding]:
    old, new = pair.old, pair.new
    # The same field failing in two versions is one thing to correct.
    found = {(f.check, f.subject, f.covers): f for f in _on_fields(new, facts, installer)}
    yield from found.values()
    yield from dict.fromkeys(_on_gap(pair, gap, installer) for gap in facts.gaps)
    if isinstance(old, Crd) and new is None:
        message = "The new version no longer owns this kind, so this instance may have no operator."
        fix = "Move the instance to the new kind, or delete it while the operator can clean up."
        for key in sorted(facts.seen):
            subject = f"{old.kind} {qualified(*key)}"
            yield _finding(Level.WARNING, "instance-orphaned", subject, message, fix, Harm.BREAKAGE)
    elif facts.versions and (facts.seen or not facts.gaps):
        message = f"{counted(len(facts.seen), 'instance')} checked as {', '.join(facts.versions)}."
        yield replace(_finding(Level.INFO, TALLY, pair.name, message), covers=(pair.name,))


def _on_managed_fields(pair: CrdPair, facts: InstanceFacts) -> Iterator[Finding]:
    """A stored version is left out: that is a blocker, and its repair mends the managedFields."""
    for change in pair.changes:
        if change.check != "version-dropped" or not isinstance(pair.old, Crd):
            continue
        (version,), subject = change.part, place_name((pair.name, *change.part))
        if keys := facts.managed_as.get(version):
            message = (
                f"The new CRD drops {version}, so server-side apply will fail on each instance"
                f" whose managedFields name {version}."
            )
            fix = (
                f"Clear them: kubectl patch {pair.name} NAME --type=merge"
                """ -p '{"metadata":{"managedFields":[{}]}}'"""
            )
            finding = _finding(Level.WARNING, APPLY_FAILS, subject, message, fix, Harm.BREAKAGE)
            yield _naming(finding, "This concerns", pair.old, keys)
        elif facts.writers_unknown and change.level == Level.INFO:
            what = f"whether server-side apply will fail once {version} is dropped"
            yield _WRITERS_UNKNOWN.finding(Section.INSTANCES, APPLY_FAILS, subject, what)


def _on_fields(
    new: Crd | Unread | None, facts: InstanceFacts, installer: CrdPolicy
) -> Iterator[Finding]:
    if not isinstance(new, Crd):
        return
    level, outcome = installer.invalid_instance(new)
    for ref, field, problem in facts.invalid:
        subject = f"{instance_name(ref)} {field}"
        message = f"{problem} (new {ref.resource.version} schema). {outcome}"
        fix = f"Correct {field} in {instance_name(ref)} before you upgrade."
        finding = _finding(level, "instance-invalid", subject, message, fix, Harm.BREAKAGE)
        # The problem quotes the value, which a dump masks.
        yield replace(finding, covers=(subject,))
    # Where one version keeps a value and another prunes it, the loss comes last, and is told.
    for ref, place, lacking, is_pruned in sorted(facts.lost, key=lambda lost: lost.pruned):
        who, field = instance_name(ref), show_path(place)
        fate = "will lose its value" if is_pruned else "keeps a value that may be ignored"
        message = f"{lacking} has no field {field}, so {who} {fate}."
        finding = _finding(Level.INFO, "instance-field-removed", f"{who} {field}", message)
        if place[0] != "status":
            fix = f"Save the value, and move it to what replaces {field}; see the release notes."
            harm = Harm.DATA_LOSS if is_pruned else Harm.BREAKAGE
            finding = replace(finding, level=Level.WARNING, fix=fix, harm=harm)
        yield finding


def _on_gap(pair: CrdPair, gap: Gap, installer: CrdPolicy) -> Finding:
    old, new, subject = pair.old, pair.new, f"{pair.name} {gap.version}".strip()
    outcome = ""
    if gap.webhook_down and isinstance(old, Crd) and isinstance(new, Crd):
        outcome = installer.unlistable(old, new, gap.version)
    if outcome:
        message = f"The instances cannot be listed, so {outcome}: {gap.unread.why}"
        fix = "Get the running operator's conversion webhook to answer, then review again."
        finding = _finding(Level.BLOCKER, "instances-unlistable", subject, message, fix)
        return replace(finding, harm=Harm.OUTAGE, covers=(subject,))
    if gap.matters:
        what = "its instances" if new else "what is left behind"
        return gap.unread.finding(Section.INSTANCES, "instances", subject, what)
    lead = "The CRD's change cannot harm an instance" if old else "The CRD is taken to be new"
    return _finding(Level.INFO, "instances-unread", pair.name, f"{lead}, but {gap.unread.why}.")


def _finding(
    level: Level, check: str, subject: str, message: str, fix: str = "", harm: Harm = Harm.ORDINARY
) -> Finding:
    return Finding(Section.INSTANCES, level, check, subject, message, fix=fix, harm=harm)
