"""The stand-in for OLM's catalog operator: Subscriptions get plans, and approved plans run."""

import hashlib
import json

from kubyl_kube.kinds import CRDS
from kubyl_kube.objects import (
    Json,
    conditions_of,
    dig,
    is_true,
    key_of,
    labels_of,
    name_of,
    namespace_of,
    new,
    qualified,
    text_at,
)
from kubyl_tui.olm import csvs, plans
from kubyl_tui.olm.join import requested_approval
from kubyl_tui.olm.kinds import CSVS, INSTALL_PLANS, OPERATOR_GROUPS, SUBSCRIPTIONS
from kubyl_tui.olm.status import plan_name
from kubyl_tui.sandbox.resolving import Unsatisfiable, next_csv
from kubyl_tui.sandbox.world import SampleBundle, World, owned_by

_UNRESOLVED = "ResolutionFailed"


def resolve(world: World, namespace: str) -> None:
    existing = {name_of(plan): plan for plan in world.all(INSTALL_PLANS.kind, namespace)}
    running = "Installing" in map(csvs.phase_of, existing.values())
    if running or len(world.all(OPERATOR_GROUPS.kind, namespace)) != 1:
        return
    for subscription in world.all(SUBSCRIPTIONS.kind, namespace):
        _follow_csv(world, subscription)
    subscriptions = world.all(SUBSCRIPTIONS.kind, namespace)
    try:
        upcoming = [(sub, next_csv(world, sub)) for sub in subscriptions]
    except Unsatisfiable as why:
        failed = {"type": _UNRESOLVED, "status": "True", "reason": "ConstraintsNotSatisfiable"}
        failed["message"] = f"constraints not satisfiable: {why}"
        for subscription in subscriptions:
            world.set_status(subscription, conditions=[failed])
        return
    for subscription, name in upcoming:
        _forget_the_past(world, subscription, name)
    upcoming = [(sub, name) for sub, name in upcoming if name]
    if all(name in plans.csv_names(existing.get(plan_name(sub), {})) for sub, name in upcoming):
        return
    generation = max(map(plans.generation_of, existing.values()), default=0) + 1
    plan = _new_plan(world, subscriptions, upcoming, generation)
    pending = {"type": "InstallPlanPending", "status": "True", "reason": csvs.phase_of(plan)}
    for subscription, name in upcoming:
        world.set_status(
            subscription,
            currentCSV=name,
            state="UpgradePending",
            installPlanRef={"name": name_of(plan), "namespace": namespace},
            conditions=[pending],
        )


def _follow_csv(world: World, subscription: Json) -> None:
    installed = text_at(subscription, "status", "installedCSV")
    wanted = text_at(subscription, "status", "currentCSV")
    exists = world.get(CSVS, wanted, namespace_of(subscription))
    if wanted != installed and exists:
        world.set_status(subscription, installedCSV=wanted, state="AtLatestKnown", conditions=[])
    elif installed and wanted == installed:
        world.set_status(subscription, state="AtLatestKnown" if exists else "UpgradePending")


def _forget_the_past(world: World, subscription: Json, next_name: str) -> None:
    """Clears `ResolutionFailed`, and a pending upgrade that the channel no longer offers."""
    if is_true(subscription, _UNRESOLVED):
        others = [c for c in conditions_of(subscription) if c.get("type") != _UNRESOLVED]
        world.set_status(subscription, conditions=others)
    installed = text_at(subscription, "status", "installedCSV")
    if installed and not next_name and text_at(subscription, "status", "currentCSV") != installed:
        world.set_status(subscription, currentCSV=installed, conditions=[], installPlanRef=None)


def _new_plan(
    world: World, subscriptions: list[Json], upcoming: list[tuple[Json, str]], generation: int
) -> Json:
    namespace, upcoming = namespace_of(subscriptions[0]), sorted(upcoming, key=lambda pair: pair[1])
    manual = "Manual" in map(requested_approval, subscriptions)
    spec = {
        "approval": "Manual" if manual else "Automatic",
        "approved": not manual,
        "clusterServiceVersionNames": [name for _, name in upcoming],
        "generation": generation,
    }
    steps = [step for sub, name in upcoming for step in _steps(world.releases[name], sub)]
    status = {"phase": "RequiresApproval" if manual else "Installing", "plan": steps}
    name = "install-" + hashlib.sha256(f"{namespace}{generation}".encode()).hexdigest()[:5]
    plan = new(INSTALL_PLANS, name, namespace, spec=spec, status=status)
    return world.put(owned_by(plan, *subscriptions))


def _steps(release: SampleBundle, subscription: Json) -> list[Json]:
    source, home = (text_at(subscription, "spec", field) for field in ("source", "sourceNamespace"))
    namespace, name = key_of(release.config_map)
    reference = {
        "kind": "ConfigMap",
        "name": name,
        "namespace": namespace,
        "catalogSourceName": source,
        "catalogSourceNamespace": home,
        "replaces": csvs.replaces(release.csv),
        "properties": release.properties,
    }
    return [
        {
            "resolving": name_of(release.csv),
            "status": "Unknown",
            "resource": {
                "group": resource.group,
                "version": resource.version,
                "kind": resource.kind,
                "name": name_of(obj),
                "sourceName": source,
                "sourceNamespace": home,
                "manifest": json.dumps(reference),
            },
        }
        for resource, obj in [(CSVS, release.csv), *((CRDS, crd) for crd in release.crds)]
    ]


def run_plan(world: World, plan: Json) -> None:
    if csvs.phase_of(plan) == "RequiresApproval" and dig(plan, "spec", "approved"):
        world.set_status(plan, phase="Installing")
    if csvs.phase_of(plan) != "Installing" or not set(plans.csv_names(plan)) <= set(world.releases):
        return
    for release in (world.releases[name] for name in plans.csv_names(plan)):
        # As in OLM, the CSV comes first and stays, even when a CRD is then refused.
        _create_csv(world, release, namespace_of(plan))
        for crd in release.crds:
            live = world.get(CRDS, name_of(crd))
            if refusal := live and _refusal(world, live, crd):
                failed = {"type": "Installed", "status": "False", "message": refusal}
                world.set_status(plan, phase="Failed", message=refusal, conditions=[failed])
                return
            storage = [v["name"] for v in crd["spec"]["versions"] if v["storage"]]
            stored = list(
                dict.fromkeys(dig(live, "status", "storedVersions", default=[]) + storage)
            )
            made = new(CRDS, name_of(crd), spec=crd["spec"], status={"storedVersions": stored})
            member = f"operators.coreos.com/{release.package}.{namespace_of(plan)}"
            made["metadata"]["labels"] = labels_of(live or {}) | {member: ""}
            world.put(made)
    steps = [step | {"status": "Created"} for step in plans.steps_of(plan)]
    world.set_status(plan, phase="Complete", plan=steps)


def _create_csv(world: World, release: SampleBundle, namespace: str) -> None:
    csv = new(CSVS, name_of(release.csv), namespace, spec=release.csv["spec"])
    csv["metadata"]["annotations"] = dig(release.csv, "metadata", "annotations", default={}) | {
        csvs.PROPERTIES: release.properties,
    }
    world.put(csv)


def _refusal(world: World, live: Json, crd: Json) -> str:
    from kubyl_tui.domain.validation import Validator

    versions = {version["name"]: version for version in crd["spec"]["versions"]}
    for stored in dig(live, "status", "storedVersions", default=[]):
        if stored not in versions:
            return (
                f'risk of data loss updating "{name_of(crd)}": new CRD removes version {stored}'
                " that is listed as a stored version on the existing CRD"
            )
    for name in sorted(versions.keys() & {version["name"] for version in live["spec"]["versions"]}):
        validator = Validator(versions[name]["schema"]["openAPIV3Schema"])
        for instance in world.all(crd["spec"]["names"]["kind"]):
            for fault in validator.violations(instance):
                which = f'Kind={instance["kind"]} "{qualified(*key_of(instance))}"'
                return (
                    f"error validating existing CRs against new CRD's schema for"
                    f' "{name_of(crd)}": error validating {crd["spec"]["group"]}/{name}, {which}:'
                    f" updated validation is too restrictive: {fault.field}: {fault.problem}"
                )
    return ""
