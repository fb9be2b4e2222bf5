"""What shipped objects do to others: those that go with the old CSV, and those that reach far."""

from collections.abc import Iterator, Sequence

from kubyl_kube.kinds import DEPLOYMENTS
from kubyl_kube.objects import Json, Ref, kind_and_name, mapping_at, name_of, text_at
from kubyl_kube.source import Source
from kubyl_tui.domain.findings import Finding, Harm, Level, Section, Unread
from kubyl_tui.domain.rehearsal.deletions import refusal_to_delete
from kubyl_tui.domain.rehearsal.outcomes import Outcome, Refusal
from kubyl_tui.domain.rehearsal.pods import needs
from kubyl_tui.features.review.upgrade import Upgrade
from kubyl_tui.olm.bundles.bundle import Bundle, installs
from kubyl_tui.olm.rendering.plan import is_owned_by_csv


def side_effects(installed_files: Sequence[Json], outcomes: Sequence[Outcome]) -> Iterator[Finding]:
    written = {(each.write.kind, each.ref.name) for each in outcomes}
    pods = (each.write.body for each in outcomes if each.write.workload)
    needed = {(ref.resource.kind, ref.name) for pod in pods for ref in needs(pod)}
    for obj in installed_files:
        if (named := (obj["kind"], name_of(obj))) not in written and is_owned_by_csv(obj["kind"]):
            yield _deleted(obj, is_needed=named in needed)
    for outcome in outcomes:
        if (reach := _reach(outcome.write.body)) and not _reach(outcome.before or {}):
            subject = kind_and_name(outcome.write.body)
            yield Finding(
                Section.WORKLOAD,
                Level.WARNING,
                "object-reach",
                subject,
                reach[0],
                fix=reach[1],
                harm=Harm.BREAKAGE,
            )


async def survivors(source: Source, namespace: str, upgrade: Upgrade) -> list[Finding]:
    """Deployments that should go with the old CSV, but that admission will not let go."""
    if not (isinstance(upgrade.old, Bundle) and isinstance(upgrade.new, Bundle)):
        return []
    before, after = (
        {text_at(each, "name") for each in installs(bundle.csv, "deployments")}
        for bundle in (upgrade.old, upgrade.new)
    )
    refs = [DEPLOYMENTS.ref(name, namespace) for name in sorted(before - after)]
    return [_survivor(ref, why) for ref in refs if (why := await refusal_to_delete(source, ref))]


def _survivor(ref: Ref, refusal: Refusal | Unread) -> Finding:
    section, check = Section.WORKLOAD, "deletion-denied"
    if isinstance(refusal, Unread):
        return refusal.finding(section, check, str(ref), "that this Deployment can be deleted")
    return Finding(
        section,
        Level.WARNING,
        check,
        str(ref),
        f"The new version drops this Deployment, but the API server refuses to delete it:"
        f" {refusal.message}. The old version may keep running beside the new one.",
        fix="Have the policy's owner allow the deletion, or scale the Deployment to 0 later.",
        harm=Harm.BREAKAGE,
        covers=(ref.name,),
    )


def _deleted(obj: Json, *, is_needed: bool) -> Finding:
    level, fix = Level.INFO, ""
    message = "The new version does not ship this object, so it is deleted with the old CSV."
    if is_needed:
        level, fix = Level.WARNING, "Remove its metadata.ownerReferences before you approve."
        message += " The operator's pod needs it, and will not start again."
    subject = kind_and_name(obj)
    return Finding(
        Section.WORKLOAD, level, "object-deleted", subject, message, fix=fix, harm=Harm.OUTAGE
    )


def _reach(obj: Json) -> tuple[str, str] | None:
    """What it does to workloads that are not the operator's, and what to do about that."""
    if obj.get("kind") == "PriorityClass" and obj.get("globalDefault"):
        return (
            "Every new pod of the cluster that names no PriorityClass will get this one.",
            "Make sure that this priority suits your other workloads.",
        )
    selects_all = not any(mapping_at(obj, "spec", "podSelector").values())
    if obj.get("kind") == "NetworkPolicy" and selects_all:
        return (
            "Selects every pod of the namespace, and cuts off traffic that none allows.",
            "First add NetworkPolicies that allow what the namespace's other pods need.",
        )
    return None
