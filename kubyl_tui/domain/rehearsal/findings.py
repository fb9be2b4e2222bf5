"""Words the outcomes of a rehearsal, for any installer."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from kubyl_kube.kinds import CONFIG_MAPS, CRDS, PRIORITY_CLASSES, SECRETS, SERVICE_ACCOUNTS
from kubyl_kube.managed_fields import writers_of
from kubyl_kube.objects import Json, annotations_of, owners_of, qualified, uid_of
from kubyl_tui.domain.findings import Finding, Harm, Level, Section, Unread
from kubyl_tui.domain.masking import LAST_APPLIED
from kubyl_tui.domain.rehearsal.live_state import identity_of
from kubyl_tui.domain.rehearsal.losses import loss_of
from kubyl_tui.domain.rehearsal.outcomes import Cause, Outcome, Refusal, Rehearsal, State
from kubyl_tui.domain.rehearsal.pods import needs
from kubyl_tui.domain.rehearsal.writes import Verb
from widgets.words import counted, several

UNANSWERED, REPLACED, EDITS = "rehearsal", "object-overwritten", "edits-overwritten"
NO_ANSWER = Unread("the API server gave no verdict", fix="Review again.")
_FIXES = {
    Cause.IMMUTABLE: "Delete {ref}, so that {installer} creates it again, or skip this version.",
    Cause.TAKEN: "Delete the Service that holds that address just before the upgrade.",
    Cause.INVALID: (
        "Skip this version, and tell its publisher, unless your own settings cause the error."
    ),
    Cause.UNSERVED: "Install what serves that API, or skip this version.",
    Cause.MISSING: "Create {missing} first.",
    Cause.POD_SECURITY: (
        "If you trust the new pod, relax the label pod-security.kubernetes.io/enforce of the"
        " namespace {namespace} first."
    ),
    Cause.QUOTA: "Make room in the ResourceQuota or LimitRange of the namespace {namespace} first.",
    Cause.DENIED: "Have the policy's owner allow this object, or skip this version.",
    Cause.WEBHOOK_DOWN: "Bring that webhook back, or delete its configuration, first.",
    Cause.RIGHTS: "Grant the ServiceAccount those rights first.",
}


@dataclass(frozen=True)
class Installer:
    name: str
    consequence: Callable[[Outcome], str]
    """One sentence on what the refusal of that write leads to."""
    other_owner: Callable[[Outcome], str]
    """Whose the live object is, as in "it belongs to ..."; empty if it is this install's own."""
    managers: tuple[str, ...] = ()
    """The field managers under which it writes."""


def write_findings(outcomes: Iterable[Outcome], installer: Installer) -> list[Finding]:
    outcomes = list(outcomes)
    invalid = {o.write for o in outcomes if o.refusal and o.refusal.cause == Cause.INVALID}
    found: list[Finding] = []
    for outcome in outcomes:
        if outcome.write.workload in invalid:
            continue
        if outcome.refusal:
            found.append(_refused(outcome, outcome.refusal, installer))
        found += _overwritten(outcome, installer)
        found += _wants(outcome)
    # An installer may write one object twice.
    distinct = {(each.check, each.subject, each.covers): each for each in reversed(found)}
    return [*reversed(distinct.values()), *_undecided(outcomes)]


def refusal_findings(
    outcomes: Iterable[Outcome],
    name: str,
    consequence: Callable[[Outcome], str],
    others: list[Finding],
) -> list[Finding]:
    """For an installer that merges into live objects, and so overwrites only what it declares."""
    untold = (each for each in outcomes if not is_told_of_crd(each, others))
    found = write_findings(untold, Installer(name, consequence, lambda outcome: ""))
    return [each for each in found if each.check not in (REPLACED, EDITS)]


def is_told_of_crd(outcome: Outcome, others: list[Finding]) -> bool:
    """The CRD checks word a changed scope or a dropped stored version better than the server."""
    refusal, place = outcome.refusal, (outcome.ref.name,)
    if not refusal or outcome.write.kind != CRDS.kind:
        return False
    known = refusal.cause == Cause.IMMUTABLE or "stor" in refusal.field + refusal.message
    return known and any(f.level == Level.BLOCKER and f.place[:1] == place for f in others)


def coverage_note(rehearsal: Rehearsal, subject: str) -> Finding:
    return Finding(Section.PLAN, Level.INFO, "rehearsed", subject, rehearsal.coverage)


def _section(outcome: Outcome) -> Section:
    if outcome.write.kind == CRDS.kind:
        return Section.CRDS
    return Section.RBAC if outcome.ref.resource.group.startswith("rbac.") else Section.WORKLOAD


def _finding(
    outcome: Outcome, level: Level, check: str, message: str, fix: str, *covers: str
) -> Finding:
    ref = outcome.ref
    destroys = check in (REPLACED, EDITS)
    return Finding(
        # An install goes ahead despite RBAC warnings, since every grant is new then.
        Section.WORKLOAD if destroys else _section(outcome),
        level,
        check,
        outcome.subject,
        message,
        (ref.name,) if ref.resource.kind == CRDS.kind else (),
        fix="" if level == Level.INFO else fix,
        harm=Harm.DATA_LOSS if destroys else Harm.ORDINARY,
        covers=(ref.resource.kind, ref.name, *covers),
    )


def _refused(outcome: Outcome, refusal: Refusal, installer: Installer) -> Finding:
    message = (
        f"The API server will refuse this object: {refusal.message}."
        f" {installer.consequence(outcome)}"
    )
    fix = _FIXES[refusal.cause]
    if refusal.cause == Cause.IMMUTABLE and outcome.write.kind == CRDS.kind:
        fix = "Skip this version: replacing a CRD deletes all its instances."
    fix = fix.format(
        ref=outcome.ref,
        installer=installer.name,
        missing=refusal.missing,
        namespace=outcome.ref.namespace,
    )
    return _finding(outcome, Level.BLOCKER, refusal.cause, message.strip(), fix, refusal.field)


def _overwritten(outcome: Outcome, installer: Installer) -> Iterator[Finding]:
    write, live = outcome.write, outcome.live
    if write.verb == Verb.CREATE or write.kind == CRDS.kind or live is None:
        return
    if isinstance(live, Unread):
        holds_data = write.kind in (CONFIG_MAPS.kind, SECRETS.kind)
        what = f"what {installer.name} will overwrite"
        doubt = live.finding(_section(outcome), REPLACED, outcome.subject, what)
        if outcome.unseen:
            yield doubt
        elif not (write.derived or live.needs_cluster) and (holds_data or not write.previous):
            yield (
                doubt
                if holds_data and not write.previous
                else replace(doubt, level=Level.INFO, fix="")
            )
        return
    keep = f"Save a copy of {outcome.ref} first"
    if owner := installer.other_owner(outcome):
        if lost := loss_of(outcome, None).fields:
            message = (
                f"This object belongs to {owner}, and {installer.name} will overwrite it."
                f" The object will lose {several(lost)}."
            )
            message += " An uninstall will then delete the object." if owners_of(write.body) else ""
            fix = f"{keep}, and move what uses it to an object with another name."
            yield _finding(outcome, Level.WARNING, REPLACED, message, fix, *lost)
        return
    loss = loss_of(outcome, write.previous)
    # With no record of what was installed, only another writer shows that there were edits.
    edited = write.previous is not None or _has_other_writers(live, installer)
    if loss.fields and not edited and uid_of(live) and not writers_of(live):
        what = f"whether {installer.name} will undo your edits to {several(loss.fields)}"
        unread = Unread("the object has no managedFields to show who wrote it", fix=f"{keep}.")
        yield unread.finding(Section.WORKLOAD, EDITS, outcome.subject, what)
    elif lost := [*loss.fields, *loss.marks]:
        level = Level.WARNING if loss.fields and edited else Level.INFO
        message = f"{installer.name} will undo what was changed since the install: {several(lost)}."
        if not edited:
            message = f"{installer.name} will overwrite {several(lost)}, with any edits of yours."
        fix = f"{keep}, and make the changes again after the upgrade."
        yield _finding(outcome, level, EDITS, message, fix, *lost)


def _has_other_writers(live: Json, installer: Installer) -> bool:
    return LAST_APPLIED in annotations_of(live) or any(
        entry.get("manager") not in installer.managers and not entry.get("subresource")
        for entry in writers_of(live) or ()
    )


def _wants(outcome: Outcome) -> Iterator[Finding]:
    """What the running pod uses too must be there, so only a new need is in doubt."""
    used = set(map(identity_of, needs(outcome.write.previous or {})))
    for needed, unread in outcome.wants:
        admitted_by = needed.kind in (SERVICE_ACCOUNTS.kind, PRIORITY_CLASSES.kind)
        fix = f"Make sure that {needed} exists first."
        if not unread and not admitted_by:
            message = (
                f"The pod cannot start until {needed} exists, and no step of the plan creates it."
            )
            yield _finding(outcome, Level.WARNING, Cause.MISSING, message, fix, needed.name)
        elif unread and needed not in used and not (admitted_by and outcome.result):
            level = Level.WARNING if unread.needs_cluster else Level.UNCHECKED
            message = f"The pod now needs {needed}, which no step of the plan creates"
            message += (
                "." if unread.needs_cluster else f". Could not check that it exists: {unread.why}."
            )
            # An account that reads no Secret must be able to pass an upgrade.
            is_refused = unread.failed and needed.kind != SECRETS.kind
            level = level if admitted_by or is_refused else Level.INFO
            yield _finding(outcome, level, Cause.MISSING, message, fix, needed.name)


def _undecided(outcomes: list[Outcome]) -> Iterator[Finding]:
    if unanswered := [o for o in outcomes if o.state == State.UNANSWERED]:
        what = counted(len(unanswered), "write")
        yield NO_ANSWER.finding(Section.WORKLOAD, UNANSWERED, "Dry runs", what)
    for spot in dict.fromkeys(spot for outcome in outcomes for spot in outcome.blind_spots):
        yield spot.unread.finding(Section.WORKLOAD, spot.cause, spot.subject, spot.what)
    doubts = {o.write.account: o.rights for o in outcomes if o.rights and o.write.account}
    for account, unread in doubts.items():
        subject, what = (
            f"ServiceAccount {qualified(*account)}",
            "that the ServiceAccount may make the plan's writes",
        )
        yield unread.finding(Section.RBAC, Cause.RIGHTS, subject, what)
