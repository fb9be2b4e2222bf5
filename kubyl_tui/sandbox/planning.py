"""The stand-in for OLM's catalog operator: Subscriptions get plans, and approved plans run."""

import hashlib
import json

from kubyl_kube.kinds import CRDS
from kubyl_kube.objects import Json, dig, key_of, name_of, namespace_of, qualified, text_at
from kubyl_tui.operators import csvs, plans
from kubyl_tui.operators.kinds import CSVS, INSTALL_PLANS, OPERATOR_GROUPS, SUBSCRIPTIONS
from kubyl_tui.operators.subscription_rows import requested_approval
from kubyl_tui.sandbox import catalog
from kubyl_tui.sandbox.crds import new
from kubyl_tui.sandbox.world import Release, World, owned_by


def resolve(world: World, namespace: str) -> None:
    if len(world.all(OPERATOR_GROUPS.kind, namespace)) != 1:
        return
    subscriptions = world.all(SUBSCRIPTIONS.kind, namespace)
    wishes = [(sub, name) for sub in subscriptions if (name := _next_csv(world, sub))]
    existing = world.all(INSTALL_PLANS.kind, namespace)
    planned = {name for plan in existing for name in plans.csv_names(plan)}
    if all(name in planned for _, name in wishes):
        return
    generation = max(map(plans.generation_of, existing), default=0) + 1
    plan = _new_plan(world, subscriptions, sorted(name for _, name in wishes), generation)
    pending = {"type": "InstallPlanPending", "status": "True", "reason": csvs.phase_of(plan)}
    for subscription, name in wishes:
        world.set_status(
            subscription,
            currentCSV=name,
            state="UpgradePending",
            installPlanRef={"name": name_of(plan), "namespace": namespace},
            conditions=[pending],
        )


def _next_csv(world: World, subscription: Json) -> str:
    package, namespace = text_at(subscription, "spec", "name"), namespace_of(subscription)
    successors = {
        csvs.replaces(release.csv): name
        for name, release in world.releases.items()
        if release.package == package
    }
    if not successors:
        message = f"constraints not satisfiable: no operators found in package {package}"
        failed = {"type": "ResolutionFailed", "status": "True", "message": message}
        world.set_status(subscription, conditions=[failed])
        return ""
    installed = text_at(subscription, "status", "installedCSV")
    wanted = text_at(subscription, "status", "currentCSV")
    if wanted != installed and world.get(CSVS, wanted, namespace):
        world.set_status(subscription, installedCSV=wanted, state="AtLatestKnown", conditions=[])
        return ""
    if installed:
        settled = csvs.phase_of(world.get(CSVS, installed, namespace)) == "Succeeded"
        return successors.get(installed, "") if settled else ""
    start = text_at(subscription, "spec", "startingCSV")
    return start if start in world.releases else max(set(successors.values()) - set(successors))


def _new_plan(world: World, subscriptions: list[Json], names: list[str], generation: int) -> Json:
    namespace = namespace_of(subscriptions[0])
    manual = "Manual" in map(requested_approval, subscriptions)
    spec = {
        "approval": "Manual" if manual else "Automatic",
        "approved": not manual,
        "clusterServiceVersionNames": names,
        "generation": generation,
    }
    steps = [step for name in names for step in _steps(world.releases[name])]
    status = {"phase": "RequiresApproval" if manual else "Installing", "plan": steps}
    name = "install-" + hashlib.sha256(f"{namespace}{generation}".encode()).hexdigest()[:5]
    plan = new(INSTALL_PLANS, name, namespace, spec=spec, status=status)
    return world.put(owned_by(plan, *subscriptions))


def _steps(release: Release) -> list[Json]:
    namespace, name = key_of(release.config_map)
    reference = {
        "kind": "ConfigMap",
        "name": name,
        "namespace": namespace,
        "catalogSourceName": catalog.NAME,
        "catalogSourceNamespace": namespace,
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
            world.put(new(CRDS, name_of(crd), spec=crd["spec"], status={"storedVersions": stored}))
    steps = [step | {"status": "Created"} for step in plans.steps_of(plan)]
    world.set_status(plan, phase="Complete", plan=steps)


def _create_csv(world: World, release: Release, namespace: str) -> None:
    groups = world.all(OPERATOR_GROUPS.kind, namespace)
    targets = [name for g in groups for name in dig(g, "spec", "targetNamespaces", default=[])]
    csv = new(CSVS, name_of(release.csv), namespace, spec=release.csv["spec"])
    csv["metadata"]["annotations"] = dig(release.csv, "metadata", "annotations", default={}) | {
        csvs.PROPERTIES: release.properties,
        "olm.operatorNamespace": namespace,
        "olm.targetNamespaces": ",".join(targets),
    }
    world.put(csv)


def _refusal(world: World, live: Json, crd: Json) -> str:
    from kubyl_tui.review.validation import Validator

    versions = {version["name"]: version for version in crd["spec"]["versions"]}
    for stored in dig(live, "status", "storedVersions", default=[]):
        if stored not in versions:
            return f"risk of data loss: {name_of(crd)} would lose the stored version {stored}"
    for name in sorted(versions.keys() & {version["name"] for version in live["spec"]["versions"]}):
        validator = Validator(versions[name]["schema"]["openAPIV3Schema"])
        for instance in world.all(crd["spec"]["names"]["kind"]):
            for fault in validator.violations(instance):
                which = qualified(*key_of(instance))
                return f"error validating existing CRs: {which}: {fault.field}: {fault.problem}"
    return ""
