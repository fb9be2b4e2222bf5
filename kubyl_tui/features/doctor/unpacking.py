"""A bundle image that cannot be pulled. Its Job is in the catalog's namespace."""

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
from kubyl_tui.features.doctor.evidence import NamespaceState, is_settled
from kubyl_tui.features.doctor.findings import Diagnosis, Level, blame
from kubyl_tui.features.doctor.workloads import pod_troubles
from kubyl_tui.olm.catalogs import catalog_of
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.kinds import SUBSCRIPTIONS
from kubyl_tui.olm.status import describe
from widgets.words import several

_PULL = "Make the bundle image pullable: check its name, its mirror and the catalog's pull secret."


def unpack_findings(site: NamespaceState) -> Iterator[Diagnosis]:
    subscribed = list(site.subscribed.values())
    failed, pending = (
        _said(subscribed, kind) for kind in ("BundleUnpackFailed", "BundleUnpacking")
    )
    # `BundleUnpacking` stays long after the work is done. Only a pull's complaint means anything.
    if not failed and not any(word in text_at(pending, "message") for word in ("pull", "Pull")):
        return
    homes = sorted({catalog_of(op.subscription)[0] for op in subscribed} - {""})
    answers = [site.scene.ask(replace(evidence.UNPACK_JOBS, namespace=home)) for home in homes]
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
    who = several([op.package for op in culprits]) or f"an operator in {site.namespace}"
    if failed:
        cause = f"The bundle of {who} could not be unpacked."
        fix = (
            f"{_PULL} Then delete the failed Job and its ConfigMap, and touch (annotate) the"
            " Subscription. OLM 0.43 and later also tries again after about 5 minutes."
        )
    else:
        cause = f"The bundle image of {who} cannot be pulled."
        fix = f"{_PULL} OLM keeps trying until the Job's deadline, usually 10 minutes."
    dead = [job for job in jobs if is_true(job, "Failed")]
    yield Diagnosis(
        Level.BLOCKER if failed else Level.WARNING,
        "unpack-failed" if failed else "unpack-pending",
        blame(culprits[0]) if culprits else ("Namespace", "", site.namespace),
        cause,
        [
            *(line for job in jobs[:3] for line in _job_evidence(site, job)),
            f"OLM says: {describe(failed or pending)}",
        ],
        fix,
        operators=culprits,
        objects=jobs,
        repairs=[_retry(site, dead, (culprits or subscribed)[0])] if failed else [],
        halts=True,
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


def _job_evidence(site: NamespaceState, job: Json) -> Iterator[str]:
    home, reason = namespace_of(job), text_at(condition(job, "Failed"), "reason")
    state = f"failed ({reason})" if is_true(job, "Failed") else "has not finished"
    yield f"The Job {home}/{name_of(job)[:12]}… for {_image_of(job)} {state}"
    pods = site.scene.ask(replace(evidence.UNPACK_PODS, namespace=home))
    own = pods.by(_bundle_of).get(_bundle_of(job), [])
    yield from (each.text for each in pod_troubles(site.scene, own))


def _retry(site: NamespaceState, jobs: list[Json], op: Operator) -> Repair:
    edits = [Edit("delete", evidence.JOBS, job) for job in jobs]
    for home, name in sorted({(namespace_of(job), _bundle_of(job)) for job in jobs}):
        config_map = site.scene.ask(CONFIG_MAPS.ref(name, home)).one
        # One that a later Job has filled holds a bundle that plans refer to.
        if config_map and not (config_map.get("data") or config_map.get("binaryData")):
            edits.append(Edit("delete", CONFIG_MAPS, config_map))
    return Repair(
        "Unpack the bundle again",
        [*edits, Edit("touch", SUBSCRIPTIONS, op.subscription)],
        ["OLM pulls the image again. If it still cannot, the new Job fails in the same way."],
    )
