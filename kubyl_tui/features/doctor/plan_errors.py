"""What the error of a plan's step means, and what removes its cause."""

import re
from dataclasses import dataclass

from kubyl_kube.kinds import CRDS, SECRETS, storage_version
from kubyl_kube.objects import Json, dig, owners_of, text_at
from kubyl_tui.domain.crd import Crd
from kubyl_tui.features.doctor.edits import Repair
from kubyl_tui.features.doctor.evidence import NamespaceState
from kubyl_tui.features.doctor.forecasts import REPLACEABLE
from kubyl_tui.features.doctor.stored_versions import Migration, migrating
from kubyl_tui.olm import queries
from kubyl_tui.olm.csvs import has_run
from kubyl_tui.olm.kinds import CSVS
from widgets.words import several

IMMUTABLE = re.compile(
    r'(\w+)[\w.]* "([^"]+)" is invalid: ([\w.\[\]]+): '
    r".*(?:is immutable|may not (?:be )?change|cannot change)"
)
BUNDLE_FAULT = "The bundle is at fault, and only its publisher can correct it."
_STORED = re.compile(r'risk of data loss updating "?([\w.-]+?)"?: .*?removes version (\S+)')
_INVALID = re.compile(
    r'Kind=(\w+) "([^"]+)": updated validation is too restrictive: (?:\[\][.:] ?)?(.*)'
)
_NO_API = re.compile(r"api-server resource not found .*GroupVersionKind (\S+), Kind=(\w+)")
_CONVERSION = re.compile(r"conversion webhook for \S+, Kind=(\w+) failed")
_DEAD_WEBHOOK = re.compile(r'failed calling webhook "([^"]+)"')
_POLICY = re.compile(r"""(ValidatingAdmissionPolicy '[^']+'|admission webhook "[^"]+").* denied""")
_QUOTA = re.compile(r"(?:exceeded|failed) quota: ([^\s,:]+)")
_MALFORMED = re.compile(
    # OLM itself fills in those two fields.
    r'(\w+)[\w.]* "([^"]+)" is invalid: (?!\[?metadata\.(?:ownerReferences|resourceVersion))(.*)'
)


@dataclass(frozen=True)
class PlanFailure:
    check: str
    why: str
    remedy: str
    evidence: str = ""
    repair: Repair | None = None
    """This repair removes the cause. Until then a resubscribe would fail in the same way."""
    hopeless: bool = False
    """Nothing that the user can do makes this version install."""
    resumes: bool = False
    """OLM retries the step for ever, and does not fail the plan."""


def cause_of(ns: NamespaceState, error: str, step: Json | None = None) -> PlanFailure:
    """`step` is the first that is not done."""
    return _of_crds(ns, error) or _of_admission(ns, error) or _of_bundle(ns, error, step or {})


def _of_crds(ns: NamespaceState, error: str) -> PlanFailure | None:
    if stored := _STORED.search(error):
        return _stored_version(ns, stored[1], stored[2])
    if "risk of data loss" in error:
        remedy = (
            "Rewrite the instances, and remove that version from the CRD's status.storedVersions."
        )
        return PlanFailure("stored-version", "a new CRD drops a stored version", remedy)
    if conversion := _CONVERSION.search(error):
        return PlanFailure(
            "conversion-webhook",
            f"the conversion webhook of {conversion[1]} does not answer, so OLM cannot read the"
            " instances. No instance was found invalid",
            "Bring back the webhook's Service and pod, or set spec.conversion.strategy of the CRD"
            " to None if its versions do not differ. Until then, resubscribing fails again.",
        )
    if "error validating existing CRs" not in error:
        return None
    if not re.search("too restrictive|error validating (?!existing)", error):
        why = "OLM could not list the instances that it must validate"
        return PlanFailure("plan-failed", why, "Make the instances readable.")
    invalid = _INVALID.search(error)
    who = f"{invalid[1]} {invalid[2]}" if invalid else "an existing instance"
    return PlanFailure(
        "invalid-instance",
        f"{who} does not fit the new CRD's schema",
        f"Correct {who}{f' ({invalid[3]})' if invalid else ''}, and any others like it.",
    )


def _of_admission(ns: NamespaceState, error: str) -> PlanFailure | None:
    if quota := _QUOTA.search(error):
        why = f"the ResourceQuota {quota[1]} refuses an object of the bundle"
        return PlanFailure("quota", why, f"Raise the ResourceQuota {quota[1]}.", resumes=True)
    if policy := _POLICY.search(error):
        why = f"the {policy[1]} denies an object of the bundle"
        return PlanFailure("policy-denied", why, "Exempt that object from the policy, or go back.")
    if webhook := _DEAD_WEBHOOK.search(error):
        why = f"the admission webhook {webhook[1]} does not answer"
        return PlanFailure(
            "admission-webhook", why, "Bring that webhook back, or delete its configuration."
        )
    if ("is forbidden" in error and "cannot " in error) or "attempting to grant" in error:
        account = text_at(ns.held(queries.OPERATOR_GROUPS).one, "spec", "serviceAccountName")
        who = f"the OperatorGroup's ServiceAccount {account}" if account else "OLM"
        remedy = f"Grant {who} the rights that the message names."
        return PlanFailure("plan-forbidden", f"{who} lacks a permission", remedy, resumes=True)
    return None


def _of_bundle(ns: NamespaceState, error: str, step: Json) -> PlanFailure:
    if "api-server resource not found" in error:
        api = _NO_API.search(error)
        what = f"{api[2]} {api[1]}" if api else "an API"
        return PlanFailure(
            "missing-api",
            f"the bundle uses {what}, which the cluster does not serve",
            "Install that API's CRD or, if Kubernetes has removed it, go back or pick a newer"
            " version.",
        )
    if "contains invalid data" in error:
        kind = text_at(step, "resource", "kind") or "kind"
        why = f"the bundle ships a {kind}, which OLM does not install"
        return PlanFailure("unsupported-kind", why, BUNDLE_FAULT, hopeless=True)
    if immutable := IMMUTABLE.search(error):
        kind, name, field = immutable.groups()
        why = f"the new version changes {field} of the {kind} {name}, which is immutable"
        if kind == CRDS.kind:
            remedy = (
                "Go back to the version that was running. The new one would install only if you "
                "deleted the CRD, with all its instances."
            )
            return PlanFailure("immutable-field", why, remedy, hopeless=True)
        return PlanFailure("immutable-field", why, _replacing(ns, kind, name))
    if malformed := _MALFORMED.search(error):
        why = (
            f"the API server refuses its {malformed[1]} {malformed[2]}: {malformed[3].rstrip('.')}"
        )
        return PlanFailure("invalid-object", why, BUNDLE_FAULT, hopeless=True)
    if "unpack" in error.lower():
        remedy = "Read the unpack Job's pod and events in the catalog's namespace; delete the Job."
        return PlanFailure("plan-failed", "the bundle could not be unpacked", remedy)
    remedy = "Remove the cause that the plan's message names."
    return PlanFailure("plan-failed", "a step of the InstallPlan was refused", remedy)


def _replacing(ns: NamespaceState, kind: str, name: str) -> str:
    readable = kind in REPLACEABLE and kind != SECRETS.kind
    live = ns.cluster.ask(REPLACEABLE[kind].ref(name, ns.namespace)).one if readable else {}
    if not live:
        return f"Delete the {kind} {name}, unless the old CSV owns it."
    if {owner.get("kind") for owner in owners_of(live)} == {CSVS.kind}:
        return f"The {kind} is deleted with the old CSV, and then created again."
    return f"Delete the {kind} {name}: resubscribing alone fails again, and leaves nothing running."


def _stored_version(ns: NamespaceState, name: str, version: str) -> PlanFailure:
    crd = ns.cluster.ask(CRDS.ref(name)).one
    why = f"the new CRD {name} drops the stored version {version}"
    remedy = f"Rewrite the instances, and remove {version} from the CRD's status.storedVersions."
    stored = dig(crd, "status", "storedVersions")
    if not isinstance(stored, list):
        return PlanFailure("stored-version", why, remedy)
    storage = storage_version(crd)
    evidence = (
        f"The CRD stores in {storage}; its storedVersions are {several(list(map(str, stored)))}"
    )
    if version not in stored:
        return PlanFailure("stored-version", why, f"{version} is no longer stored.", evidence)
    if storage == version and not any(
        has_run(op.csv) for op in ns.cluster.crd_owners.get(name, ())
    ):
        remedy = (
            f"The CRD is left over from an earlier install, and stores in {version}. Install a"
            " release that still serves that version, or back up the instances and delete the CRD."
        )
        return PlanFailure("stored-version", why, remedy, evidence)
    if storage == version:
        remedy = (
            f"{version} is still the storage version, so first go back and upgrade to a release"
            " that serves it and stores another. Rewrite the instances there."
        )
        return PlanFailure("stored-version", why, remedy, evidence)
    staying = [name for name in Crd.of(crd).versions if name != version]
    repair = migrating([Migration(crd, storage, staying)])
    return PlanFailure("stored-version", why, remedy, evidence, repair)
