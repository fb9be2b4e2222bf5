"""A bundle that cannot be unpacked. Its Job is in the catalog's namespace."""

import re
from collections.abc import Iterator
from dataclasses import replace

from kubyl_kube.kinds import CONFIG_MAPS
from kubyl_kube.objects import (
    Json,
    condition,
    is_true,
    labels_of,
    mappings_at,
    name_of,
    namespace_of,
    text_at,
)
from kubyl_tui.features.doctor import evidence
from kubyl_tui.features.doctor.edits import Edit, Repair
from kubyl_tui.features.doctor.evidence import NamespaceState, is_settled, wanted_csv
from kubyl_tui.features.doctor.findings import Diagnosis, Level, blame
from kubyl_tui.features.doctor.pods import Trouble, last_warning, pod_troubles, refusal_to_create
from kubyl_tui.olm.catalogs import catalog_of
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.kinds import SUBSCRIPTIONS
from kubyl_tui.olm.status import describe
from widgets.words import several

_PULL = "Make the bundle image pullable: check its name, its mirror and the catalog's pull secret."
_TOO_LARGE = re.compile(
    "bigger than total allowed limit|exceeded \\S+ limit|(?i:too long|too large)"
)
_AGAIN = (
    "Then delete the failed Job and its ConfigMap, and touch (annotate) the Subscription. OLM 0.43"
    " and later also tries again after about 5 minutes."
)


def unpack_findings(ns: NamespaceState) -> Iterator[Diagnosis]:
    subscribed = list(ns.subscribed.values())
    failed, pending = (
        _said(subscribed, kind) for kind in ("BundleUnpackFailed", "BundleUnpacking")
    )
    if text_at(failed, "reason") == "EnsureInstallPlanFailed":
        yield from _unsaved_plan(ns, describe(failed))
        failed = {}
    if not (failed or pending):
        return
    homes = sorted({catalog_of(op.subscription)[0] for op in subscribed} - {""})
    # `BundleUnpacking` stays long after the work is done, so alone it is no sign of trouble.
    pulling = "pull" in text_at(pending, "message").lower()
    ask = ns.cluster.ask if failed or pulling else ns.cluster.ask_if_allowed
    answers = [ask(replace(evidence.UNPACK_JOBS, namespace=home)) for home in homes]
    jobs = [job for answer in answers for job in answer.objects if not is_true(job, "Complete")]
    planned = any(op.plan for op in subscribed)
    if not failed and (planned or (not jobs and all(answer.complete for answer in answers))):
        return
    # Nothing links a Job to a namespace, but a bundle's image is mostly named after its package.
    images = " ".join(map(_image_of, jobs))
    waiting = [op for op in subscribed if not is_settled(op)]
    named = [op for op in subscribed if op.package in images]
    culprits = [op for op in named if not is_settled(op)] or named or waiting
    if named:
        jobs = [job for job in jobs if any(op.package in _image_of(job) for op in culprits)]
    troubles = [trouble for job in jobs[:3] for trouble in _troubles(ns, job)]
    unplanned = any(not wanted_csv(op) for op in waiting)
    if not (failed or pulling or (troubles and (named or unplanned))):
        return
    who = several([op.package for op in culprits]) or f"an operator in {ns.namespace}"
    why, advice, hopeless = _cause(troubles, pulling="pull" in describe(failed or pending).lower())
    cause = f"The bundle of {who} {'could not' if failed else 'cannot'} be unpacked{why}."
    then = _AGAIN if failed else "OLM keeps trying until the Job's deadline, usually 10 minutes."
    fix = advice if hopeless else f"{advice} {then}"
    dead = [job for job in jobs if is_true(job, "Failed")]
    yield Diagnosis(
        Level.BLOCKER if failed else Level.WARNING,
        "unpack-failed" if failed else "unpack-pending",
        blame(culprits[0]) if culprits else ("Namespace", "", ns.namespace),
        cause,
        [
            *map(_job_state, jobs[:3]),
            *(trouble.text for trouble in troubles),
            f"OLM says: {describe(failed or pending)}",
        ],
        fix,
        operators=culprits,
        objects=jobs,
        repairs=[_retry(ns, dead, (culprits or subscribed)[0])] if failed and not hopeless else [],
        halts=True,
    )


def _unsaved_plan(ns: NamespaceState, error: str) -> Iterator[Diagnosis]:
    """OLM calls this a failure to unpack, and goes on saying so after a later try has worked."""
    subscribed = list(ns.subscribed.values())
    unplanned = [op for op in subscribed if not op.plan and (is_settled(op) or not wanted_csv(op))]
    raced, some_planned = "the object has been modified" in error, unplanned != subscribed
    if not unplanned or (raced and some_planned):
        return
    cause = f"OLM could not save an InstallPlan in {ns.namespace}."
    if some_planned:
        cause += " A plan exists, so this may be over."
    halts = not (raced or some_planned)
    yield Diagnosis(
        Level.BLOCKER if halts else Level.WARNING,
        "plan-not-saved",
        ("Namespace", "", ns.namespace),
        cause,
        [f"OLM says: {error}"],
        "Wait: OLM tries again."
        if raced
        else "Remove the cause that OLM names, such as a quota or a policy. If no plan follows,"
        " touch (annotate) the Subscription.",
        operators=[op for op in unplanned if not is_settled(op)] or unplanned,
        halts=halts,
    )


def _said(operators: list[Operator], kind: str) -> Json:
    saying = (
        condition(op.subscription, kind) for op in operators if is_true(op.subscription, kind)
    )
    return next(saying, {})


def _image_of(job: Json) -> str:
    containers = mappings_at(job, "spec", "template", "spec", "initContainers")
    return next((text_at(each, "image") for each in containers if each.get("name") == "pull"), "")


def _bundle_of(job: Json) -> str:
    return text_at(labels_of(job), evidence.UNPACK_LABEL)


def _job_state(job: Json) -> str:
    reason = text_at(condition(job, "Failed"), "reason")
    state = f"failed ({reason})" if is_true(job, "Failed") else "has not finished"
    return f"The Job {namespace_of(job)}/{name_of(job)[:12]}… for {_image_of(job)} {state}"


def _troubles(ns: NamespaceState, job: Json) -> list[Trouble]:
    pods = ns.cluster.ask(replace(evidence.UNPACK_PODS, namespace=namespace_of(job)))
    if own := pods.by(_bundle_of).get(_bundle_of(job), []):
        return pod_troubles(ns.cluster, own)
    event = last_warning(ns.cluster, evidence.JOB_WARNINGS, job, reason="FailedCreate")
    return [refusal_to_create(text_at(event, "message"), job)] if event else []


def _cause(troubles: list[Trouble], *, pulling: bool) -> tuple[str, str, bool]:
    """Why, what to do, and whether another try is hopeless."""
    if any(_TOO_LARGE.search(trouble.text) for trouble in troubles):
        advice = "A retry cannot help: the publisher must make the bundle smaller."
        return ": it is too large for the 1 MiB that a ConfigMap holds", advice, True
    if pulling or any("pulled" in trouble.cause for trouble in troubles):
        return ": its image cannot be pulled", _PULL, False
    if troubles:
        return f": the unpack pod fails, as {troubles[0].cause}", troubles[0].advice, False
    advice = (
        "No pod or Event is left to say why. The usual causes are an image that is not pullable,"
        " and a quota in the catalog's namespace."
    )
    return "", advice, False


def _retry(ns: NamespaceState, jobs: list[Json], op: Operator) -> Repair:
    edits = [Edit("delete", evidence.JOBS, job) for job in jobs]
    for home, name in sorted({(namespace_of(job), _bundle_of(job)) for job in jobs}):
        config_map = ns.cluster.ask(CONFIG_MAPS.ref(name, home)).one
        # One that a later Job has filled holds a bundle that plans refer to.
        if config_map and not (config_map.get("data") or config_map.get("binaryData")):
            edits.append(Edit("delete", CONFIG_MAPS, config_map))
    return Repair(
        "Unpack the bundle again",
        [*edits, Edit("touch", SUBSCRIPTIONS, op.subscription)],
        ["OLM pulls the image again. If it still cannot, the new Job fails in the same way."],
    )
