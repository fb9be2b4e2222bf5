"""A repair that was begun here and never ended, and what is left of it to do."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from kubyl_kube.kinds import DEPLOYMENTS
from kubyl_kube.objects import Json, dig, is_deleting, mappings_at, text_at, uid_of
from kubyl_tui.features.doctor import guards
from kubyl_tui.features.doctor.edits import Edit, Repair
from kubyl_tui.features.doctor.evidence import ClusterState
from kubyl_tui.features.doctor.findings import Diagnosis, Level, identity
from kubyl_tui.features.doctor.journal import RepairRecord, restorable
from kubyl_tui.features.doctor.stored_versions import Migration
from kubyl_tui.olm import queries
from kubyl_tui.olm.join import requested_approval
from kubyl_tui.olm.kinds import CSVS, INSTALL_PLANS, SUBSCRIPTIONS
from kubyl_tui.olm.plans import csv_names, is_approved, moves


def interrupted_findings(
    cluster: ClusterState, entries: Iterable[RepairRecord]
) -> Iterator[Diagnosis]:
    for entry in entries:
        homes = [edit.ref.namespace for edit in entry.edits]
        if not cluster.namespace or not any(homes) or cluster.namespace in homes:
            yield _finding(cluster, entry, homes[-1] if homes else "")


def _finding(cluster: ClusterState, entry: RepairRecord, namespace: str) -> Diagnosis:
    saved, culprit = str(entry.backup), ("Repair", namespace, entry.backup.stem)
    if entry.running:
        cause = f'The repair "{entry.label}" is under way.'
        return Diagnosis(Level.INFO, "in-progress", culprit, cause, fix="Wait.")
    objections = list(_objections(cluster, entry))
    left = [edit for edit in (_remainder(cluster, entry, each) for each in entry.edits) if edit]
    if approval := next((edit for edit in entry.edits if edit.verb == "approve"), None):
        finish = _rest_of_approval(cluster, entry, approval, left)
    else:
        finish = _rest(entry, left)
    left = [edit for edit in finish.edits if edit.verb != "approve"]
    undone = ["What has been deleted is not created again."]
    forget = Repair("Leave things as they are", [], [f"{saved} is kept."], undone, saved_as=saved)
    forget = replace(forget, gives_up=bool(left or objections))
    return Diagnosis(
        Level.BLOCKER if left else Level.WARNING,
        "repair-interrupted",
        culprit,
        f'The repair "{entry.label}" was interrupted.'
        if entry.label
        else "A repair was interrupted.",
        [*objections, *(f"Still to do: {e.verb} {e.ref}" for e in left), f"Saved in {saved}"],
        "Finish the repair, or create what is missing from the saved file.",
        objects=[edit.obj for edit in entry.edits],
        repairs=[forget] if objections or not left else [finish, forget],
        # Advice on a CSV that is yet to be deleted could start it on the old CRDs.
        explains=[] if objections else [identity(e.obj) for e in left if e.resource == CSVS],
    )


def _rest(entry: RepairRecord, left: list[Edit]) -> Repair:
    saved = str(entry.backup)
    stops = [edit.obj for edit in left if edit.resource == CSVS]
    # It may be days later, and what was checked then may no longer hold.
    wishes = [each.obj for each in left if each.verb == "create"]
    checks = guards.before_stopping(wishes)
    starts = {text_at(wish, "spec", "startingCSV") for wish in wishes}
    for failed in (edit.obj for edit in entry.edits if edit.resource == INSTALL_PLANS):
        if starts & set(csv_names(failed)):
            checks.append(partial(guards.would_pass, failed))
    return Repair(
        "Finish the repair",
        left,
        [f"What the repair deletes or rewrites was saved in {saved}"],
        ["Deleting a CSV stops its operator until OLM has installed it again."] if stops else [],
        checks if stops else (),
        word=next(edit.ref.name for edit in entry.edits) if stops else "",
        needs_approval=any(requested_approval(wish) == "Manual" for wish in wishes),
        saved_as=saved,
    )


def _rest_of_approval(
    cluster: ClusterState, entry: RepairRecord, approval: Edit, left: list[Edit]
) -> Repair:
    """An approval is never given late, on the strength of an old review."""
    saved, plan = str(entry.backup), cluster.ask(approval.ref).one
    if is_approved(plan):
        doomed = [edit for edit in left if edit.resource == DEPLOYMENTS]
        return Repair(
            "Finish the repair",
            [replace(approval, obj=plan), *doomed] if doomed else [],
            ["The operator stops until OLM has made its Deployment anew and the pod is ready."],
            guards=[partial(guards.would_pass, plan)],
            word=next((move.package for move in moves(plan)), approval.ref.name),
            replaces=True,
            saved_as=saved,
        )
    gone = [e for e in entry.edits if e.verb == "delete" and not cluster.ask(e.ref).one]
    return Repair(
        "Put back what was deleted",
        [Edit("create", edit.resource, restorable(edit.obj)) for edit in gone],
        ["The plan was not approved, so the installed version goes on as before."],
        saved_as=saved,
    )


def _objections(cluster: ClusterState, entry: RepairRecord) -> Iterator[str]:
    if not entry.edits:
        yield "The record of its steps cannot be read"
    for edit in entry.edits:
        now = cluster.ask(edit.ref)
        generations = {dig(obj, "metadata", "generation") for obj in (edit.obj, now.one)}
        # An upgrade since then may store in another version, or have dropped this one.
        if edit.verb == "migrate" and now.one and _schemas(now.one) != _schemas(edit.obj):
            yield f"{edit.ref} has changed since it was saved, so start the repair again"
        same = edit.verb == "delete" and uid_of(now.one) == uid_of(edit.obj)
        if now.refusal:
            yield f"{edit.ref} cannot be read: {now.refusal}"
        # Deletion raises the generation of an object that has finalizers.
        elif same and len(generations) > 1 and not is_deleting(now.one):
            yield f"{edit.ref} has changed since it was saved, so start the repair again"


def _schemas(crd: Json) -> list[Json]:
    return [each | {"storage": None} for each in mappings_at(crd, "spec", "versions")]


def _remainder(cluster: ClusterState, entry: RepairRecord, edit: Edit) -> Edit | None:
    """Only the very objects that were shown are deleted, and none is created twice."""
    now = cluster.ask(edit.ref).one
    if edit.verb == "migrate" and Migration.of(replace(edit, obj=now)).is_done:
        return None
    if edit.verb != "create":
        return replace(edit, obj=now) if uid_of(now) == uid_of(edit.obj) else None
    doomed = {uid_of(each.obj) for each in entry.edits if each.verb == "delete"}
    rivals = [now] if now else []
    if edit.resource == SUBSCRIPTIONS:
        neighbours = cluster.within(queries.SUBSCRIPTIONS, edit.ref.namespace).objects
        package = text_at(edit.obj, "spec", "name")
        rivals += [each for each in neighbours if text_at(each, "spec", "name") == package]
    return edit if all(uid_of(each) in doomed for each in rivals) else None
