"""The stand-in for OLM's CSV operator and for the kubelet: CSVs get Deployments that come up."""

from kubyl_kube.kinds import DEPLOYMENTS
from kubyl_kube.objects import (
    Json,
    condition,
    conditions_of,
    dig,
    is_deleting,
    is_true,
    name_of,
    namespace_of,
    new,
)
from kubyl_tui.olm import csvs, groups, plans
from kubyl_tui.olm.groups import needed_modes, supported_modes
from kubyl_tui.olm.kinds import CSVS, INSTALL_PLANS, OPERATOR_CONDITIONS, OPERATOR_GROUPS
from kubyl_tui.olm.upgradeable import UPGRADEABLE, override_of
from kubyl_tui.sandbox.world import World, owned_by

UNPULLABLE_TAG = ":missing"
_ROLLED_OUT = {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"}
"""Helm 4's --wait waits for this condition."""
_GROUP_REASONS = {
    *("NoOperatorGroup", "TooManyOperatorGroups"),
    *("NoTargetNamespaces", "UnsupportedOperatorGroup"),
}


def install(world: World, csv: Json) -> None:
    namespace, phase = namespace_of(csv), csvs.phase_of(csv)
    if phase == "Replacing" or csvs.is_copy(csv) or is_deleting(csv):
        return
    old = world.get(CSVS, csvs.replaces(csv), namespace)
    wanted = dig(csv, "spec", "install", "spec", "deployments", default=[])
    running = [world.get(DEPLOYMENTS, each["name"], namespace) for each in wanted]
    if misfit := _join_group(world, csv):
        _enter(world, csv, "Failed", *misfit)
    elif phase == "Failed":
        if dig(csv, "status", "reason") in _GROUP_REASONS:
            _enter(world, csv, "Pending", "RequirementsUnknown", "checking requirements")
    elif phase in ("", "Pending") or not all(running):
        if old:
            _enter(world, old, "Replacing", "BeingReplaced", f"replaced by {name_of(csv)}")
        if obstacle := _obstacle(world, csv, old):
            _enter(world, csv, "Pending", *obstacle)
            return
        for each in wanted:
            spec = each["spec"] | {"revisionHistoryLimit": 1}
            deployment = new(DEPLOYMENTS, each["name"], namespace, spec=spec, status={})
            world.put(owned_by(deployment, csv))
        world.put(owned_by(new(OPERATOR_CONDITIONS, name_of(csv), namespace), csv))
        names = ", ".join(each["name"] for each in wanted)
        _enter(world, csv, "Installing", "InstallWaiting", f"waiting for deployment {names}")
    elif phase == "Installing" and all(is_true(each, "Available") for each in running):
        _enter(world, csv, "Succeeded", "InstallSucceeded", "the operator is running")
        world.remove(world.get(OPERATOR_CONDITIONS, name_of(old), namespace))
        world.remove(old)


def _join_group(world: World, csv: Json) -> tuple[str, str] | None:
    """Marks the CSV as a member of its namespace's group, or says why it cannot be one."""
    namespace = namespace_of(csv)
    found = world.all(OPERATOR_GROUPS.kind, namespace)
    if not found:
        return "NoOperatorGroup", "csv in namespace with no operatorgroups"
    if found[1:]:
        return "TooManyOperatorGroups", "csv created in namespace with multiple operatorgroups"
    if not (targets := groups.targets_of(found[0])):
        return "NoTargetNamespaces", "no targetNamespaces are matched"
    membership = {"olm.operatorGroup": name_of(found[0]), "olm.operatorNamespace": namespace}
    world.annotate(csv, membership | {groups.TARGET_NAMESPACES: ",".join(targets)})
    if missing := needed_modes(namespace, list(targets)) - supported_modes(csv):
        return "UnsupportedOperatorGroup", f"{min(missing)} InstallModeType not supported"
    return None


def describe_group(world: World, group: Json) -> None:
    members = world.all(CSVS.kind, namespace_of(group))
    apis = {api for csv in members if not csvs.is_copy(csv) for api in groups.apis_of(csv)}
    if apis != groups.provided_by(group) and not dig(group, "spec", "staticProvidedAPIs"):
        world.annotate(group, {groups.PROVIDED_APIS: ",".join(sorted(apis))})
    world.set_status(group, namespaces=list(groups.targets_of(group)))


def _obstacle(world: World, csv: Json, old: Json) -> tuple[str, str] | None:
    namespace = namespace_of(csv)
    every_plan = world.all(INSTALL_PLANS.kind, namespace)
    listing = (plan for plan in every_plan if name_of(csv) in plans.csv_names(plan))
    if csvs.phase_of(max(listing, key=plans.recency, default={})) == "Failed":
        return "RequirementsNotMet", "its CRDs were not installed"
    holder = world.get(OPERATOR_CONDITIONS, name_of(old), namespace)
    said = override_of(holder) or condition(holder, UPGRADEABLE)
    if said and said.get("status") != "True":
        return "OperatorConditionNotUpgradeable", said.get("message", "")
    return None


def _enter(world: World, csv: Json, phase: str, reason: str, message: str) -> None:
    if (phase, reason) != (csvs.phase_of(csv), dig(csv, "status", "reason")):
        step = {"phase": phase, "reason": reason, "message": message}
        step["lastTransitionTime"] = world.now
        world.set_status(csv, **step, conditions=[*conditions_of(csv), step])


def copy_conditions(world: World, holder: Json) -> None:
    generation = dig(holder, "metadata", "generation", default=0)
    if said := dig(holder, "spec", "conditions"):
        world.set_status(holder, conditions=[c | {"observedGeneration": generation} for c in said])


def run_pods(world: World, deployment: Json) -> None:
    """Any Deployment becomes available, unless it has an image tagged `missing`."""
    containers = dig(deployment, "spec", "template", "spec", "containers", default=[])
    pulled = not any(each.get("image", "").endswith(UNPULLABLE_TAG) for each in containers)
    replicas = dig(deployment, "spec", "replicas", default=1)
    available = {"type": "Available", "status": str(pulled)}
    available["message"] = "its pods are ready" if pulled else "its image cannot be pulled"
    generation = dig(deployment, "metadata", "generation", default=0)
    seen = dig(deployment, "status", "observedGeneration"), condition(deployment, "Available")
    if (seen[0], seen[1].get("status")) != (generation, str(pulled)):
        world.set_status(
            deployment,
            observedGeneration=generation,
            replicas=replicas,
            updatedReplicas=replicas,
            readyReplicas=replicas * pulled,
            availableReplicas=replicas * pulled,
            conditions=[available, *[_ROLLED_OUT] * pulled],
        )
