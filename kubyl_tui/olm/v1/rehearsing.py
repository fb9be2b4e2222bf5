"""Rehearses what OLM v1 will write for a bundle, and says what a refusal leads to."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from kubyl_kube.kinds import CRDS, NAMESPACES, SECRETS
from kubyl_kube.objects import Identity, Json, Key, name_of, new, text_at
from kubyl_kube.source import Source
from kubyl_tui.domain.crd_findings import ASK_PUBLISHER
from kubyl_tui.domain.findings import Finding, Level, Section, Unread, failure_in
from kubyl_tui.domain.patches import three_way
from kubyl_tui.domain.reading import find
from kubyl_tui.domain.rehearsal.engine import rehearse
from kubyl_tui.domain.rehearsal.findings import coverage_note, refusal_findings
from kubyl_tui.domain.rehearsal.outcomes import Cause, Outcome, Rehearsal
from kubyl_tui.domain.rehearsal.writes import Verb, Write
from kubyl_tui.olm.bundles.bundle import Bundle, webhooks
from kubyl_tui.olm.v1 import kinds
from kubyl_tui.olm.v1.extension import Extension
from kubyl_tui.olm.v1.kinds import extension_of
from kubyl_tui.olm.v1.rendering import INSTALLED_KINDS, certificate_of, objects_of
from kubyl_tui.olm.v1.support import Support


async def rehearse_bundle(
    source: Source, extension: Extension, bundle: Bundle, old: Bundle | None = None
) -> Rehearsal:
    """`old` is the installed bundle, if its manifests are known."""
    if not extension.namespace:
        return Rehearsal()
    account, unread = await _account(source, extension)
    declared = {Identity.of(obj): obj for obj in objects_of(old, extension)} if old else {}

    def write(body: Json) -> Write:
        previous = declared.get(Identity.of(body))
        return Write(body, Verb.PATCH, account, previous, over=partial(three_way, previous))

    writes = list(map(write, objects_of(bundle, extension)))
    if not extension.installed:
        # It is created together with the extension.
        writes.insert(0, Write(new(NAMESPACES, extension.namespace), Verb.CREATE))
    issued = {
        Identity("", SECRETS.kind, extension.namespace, certificate_of(deployment))
        for deployment in (text_at(hook, "deploymentName") for hook in webhooks(bundle.csv))
    }

    def settled(outcome: Outcome) -> Outcome:
        if unread and outcome.refusal and outcome.refusal.cause == Cause.RIGHTS:
            outcome = replace(outcome, refusal=None, rights=unread)
        return replace(
            outcome, wants=tuple(each for each in outcome.wants if each[0] not in issued)
        )

    return Rehearsal(list(map(settled, (await rehearse(source, writes)).outcomes)))


async def _account(source: Source, extension: Extension) -> tuple[Key | None, Unread | None]:
    """A release that does not ask for a ServiceAccount ignores one that is given.

    If the CRD that tells cannot be read, the account comes with that failure.
    """
    if not extension.account:
        return None, None
    crd = await find(source, CRDS.ref(str(kinds.CLUSTER_EXTENSIONS)))
    unread = failure_in(crd)
    uses_it = unread or (isinstance(crd, dict) and Support.from_crd(crd).needs_account)
    return (extension.namespace, extension.account) if uses_it else None, unread


def rehearsal_findings(
    rehearsal: Rehearsal, extension: Extension, bundle: Bundle, others: list[Finding]
) -> Iterator[Finding]:
    """Less what the `others` have said already."""
    for obj in bundle.others:
        if obj["kind"] not in INSTALLED_KINDS:
            subject = f"{obj['kind']} {name_of(obj)}"
            message = f"OLM v1 installs no {obj['kind']}, and will refuse the whole bundle."
            yield _blocker("unsupported-kind", subject, message, ASK_PUBLISHER)
    for outcome in rehearsal.outcomes:
        yield from _collision(outcome, extension)
    yield from refusal_findings(rehearsal.outcomes, "OLM v1", _consequence, others)
    if rehearsal.outcomes:
        yield coverage_note(rehearsal, extension.name)


def _collision(outcome: Outcome, extension: Extension) -> Iterator[Finding]:
    """A catalog's entry shows a CRD's collision already."""
    write, live = outcome.write, outcome.live
    if write.previous or write.workload or write.kind in (CRDS.kind, NAMESPACES.kind):
        return
    if unread := outcome.unseen:
        what = "whether this object exists and belongs to another installer"
        yield unread.finding(Section.WORKLOAD, "collision", outcome.subject, what)
    elif isinstance(live, dict) and (other := extension_of(live)) != extension.name:
        whose = f"extension {other}" if other else "you or another installer"
        message = (
            f"This object exists already and belongs to {whose}. OLM v1 will not take it over."
        )
        fix = f"Save {outcome.ref} and delete it, or use another namespace."
        yield _blocker("collision", outcome.subject, message, fix)


def _blocker(check: str, subject: str, message: str, fix: str) -> Finding:
    return Finding(Section.WORKLOAD, Level.BLOCKER, check, subject, message, fix=fix)


def _consequence(outcome: Outcome) -> str:
    if outcome.write.workload:
        return "The new version will never start."
    return "OLM v1 will keep retrying, and may have applied other objects already."
