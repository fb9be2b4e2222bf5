"""What OLM waits for before it starts the new version."""

from collections.abc import Iterator

from kubyl_kube.objects import (
    Json,
    annotations_of,
    conditions_of,
    dig,
    is_true,
    name_of,
    owners_of,
    qualified,
    text_at,
)
from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.findings import Finding, Harm, Level, Section, Unread, failure_in, shorten
from kubyl_tui.olm import csvs
from kubyl_tui.olm.bundles.bundle import Bundle, installs
from kubyl_tui.olm.claims import owned_crds
from kubyl_tui.olm.kinds import CSVS
from kubyl_tui.olm.rules.endpoints import api_services
from kubyl_tui.olm.rules.neighbours import Neighbours, accounts_of, needed_versions
from kubyl_tui.olm.rules.wording import PENDING, blocker, bundle_fault, finding

_ALONGSIDE = "operatorframework.io/installed-alongside-"
_FAIL_FORWARD = "TechPreviewUnsafeFailForward"


def requirement_findings(old: Json, new: Bundle, near: Neighbours) -> Iterator[Finding]:
    yield from _crds(old, new, near)
    yield from _api_services(new.csv, near)
    yield from _accounts(old, new.csv, near)
    if near.namespace:
        yield from _predecessor(old, near)


def _crds(old: Json, new: Bundle, near: Neighbours) -> Iterator[Finding]:
    owned = owned_crds([new.csv])
    for name, version in needed_versions(new.csv).items():
        verb, check = ("owns", "owned-version") if name in owned else ("requires", "required-crd")
        needs = f"The CSV {verb} version {version} of the CRD {name}"
        if name in new.crds:
            if version not in new.crds[name].served:
                message = f"{needs}, which the bundle's CRD does not serve. {PENDING}"
                yield bundle_fault(check, name, message, "name a served version in the CSV")
            continue
        if name not in near.crds or (near.company and name in near.company.crds):
            continue
        live = near.crds[name]
        if isinstance(live, Unread):
            what = f"that the CRD {name} serves {version}"
            yield live.finding(Section.COMPATIBILITY, check, name, what)
        elif not (isinstance(live, Crd) and version in live.served):
            lack = f"serves only {', '.join(live.served)}" if live else "does not have that CRD"
            fix = f"Install a version of the operator that serves {version} of {name} first."
            if near.company:
                yield blocker(check, name, f"{needs}, and the cluster {lack}. {PENDING}", fix)
            else:
                message = f"{needs}, and the cluster {lack}. OLM must find it in a catalog."
                yield finding(Level.WARNING if live else Level.INFO, check, name, message, fix)
        elif name in owned and _left_by(old, new.csv, name, near):
            message = (
                f"The CSV owns the CRD {name}, but the bundle does not ship it. OLM does not accept"
                f" the one that came with {name_of(old)}. {PENDING}"
            )
            yield bundle_fault(check, name, message, "ship the CRD")


def _left_by(old: Json, new: Json, crd: str, near: Neighbours) -> bool:
    """OLM notes on a CRD each CSV whose InstallPlan wrote it."""
    writers = {
        str(value).removeprefix(f"{near.namespace}/")
        for each in near.crd_metadata.objects
        if name_of(each) == crd
        for key, value in annotations_of(each).items()
        if key.startswith(_ALONGSIDE)
    }
    return name_of(old) in writers and name_of(new) not in writers


def _api_services(csv: Json, near: Neighbours) -> Iterator[Finding]:
    for name in sorted(api_services(csv, "required").keys() - api_services(csv, "owned")):
        live, subject = near.api_services.get(name), f"APIService {name}"
        may_come = live is None and (near.company is None or near.company.count > 0)
        if isinstance(live, Unread):
            what = f"that {subject} is available"
            yield live.finding(Section.COMPATIBILITY, "required-apiservice", subject, what)
        elif not may_come and not is_true(live or {}, "Available"):
            state = "is not available" if live else "does not exist"
            message = f"The CSV requires {subject}, which {state}. {PENDING}"
            fix = f"Install or repair the operator that serves {name} first."
            yield blocker("required-apiservice", subject, message, fix)


def _accounts(old: Json, new: Json, near: Neighbours) -> Iterator[Finding]:
    # OLM adds the new CSV to the owners of every account in its permissions, except `default`.
    subject = f"ServiceAccount {qualified(near.namespace, 'default')}"
    if unread := failure_in(near.default_account):
        what = "whether another CSV owns this ServiceAccount"
        yield unread.finding(Section.COMPATIBILITY, "service-account-owner", subject, what)
    account = near.default_account if isinstance(near.default_account, dict) else {}
    owners = [text_at(o, "name") for o in owners_of(account) if o.get("kind") == CSVS.kind]
    if owners and name_of(new) not in owners:
        message = f"The CSV's permissions are for {subject}, which {owners[0]} owns. {PENDING}"
        fix = "Remove the CSV from the ServiceAccount's metadata.ownerReferences."
        yield blocker("service-account-owner", subject, message, fix)
    for deployment in installs(new, "deployments"):
        pod = dig(deployment, "spec", "template", "spec")
        name = text_at(pod, "serviceAccountName") or text_at(pod, "serviceAccount")
        if name in accounts_of(old) - accounts_of(new) - {"default", ""}:
            message = (
                f"Deployment {deployment['name']} still runs as ServiceAccount {name}, which only"
                f" {name_of(old)} owns. The account will be deleted with that CSV, and the"
                " operator will lose its access to the cluster."
            )
            fix = "Remove the ServiceAccount's metadata.ownerReferences before you approve."
            subject = f"ServiceAccount {name}"
            yield finding(
                Level.WARNING, "service-account-deleted", subject, message, fix, Harm.OUTAGE
            )


def _predecessor(old: Json, near: Neighbours) -> Iterator[Finding]:
    """OLM starts the new CSV once the old one is Replacing, which it becomes from Succeeded."""
    phase = csvs.phase_of(old)
    if phase in ("", "Succeeded", "Replacing", "Deleting"):
        return
    failure = _failure(old)
    said = failure or old["status"]
    cause = shorten(text_at(said, "message") or text_at(said, "reason"), 200)
    state = f"The installed CSV {name_of(old)} is {phase}" + (f" ({cause})" if cause else "")
    groups = near.groups.within(near.namespace)
    strategies = (
        [] if isinstance(groups, Unread) else [dig(g, "spec", "upgradeStrategy") for g in groups]
    )
    if failure and _FAIL_FORWARD in strategies:
        message = (
            f"{state}. The OperatorGroup's upgradeStrategy is fail-forward, so OLM will still "
            "replace the CSV."
        )
        yield finding(Level.INFO, "installed-csv", name_of(old), message)
        return
    stuck = failure or text_at(old, "status", "reason") == "RequirementsNotMet"
    message = f"{state}. The new CSV will stay Pending until the installed one has Succeeded."
    fix = (
        "Repair the installed version first; `kubyl-tui doctor` finds the cause. If only the new "
        "version fixes that cause, delete the Subscription and the CSV, and subscribe again."
        if stuck
        else "Wait until the installed CSV has Succeeded, then review again."
    )
    level = Level.BLOCKER if stuck else Level.WARNING
    yield finding(level, "installed-csv", name_of(old), message, fix)


def _failure(csv: Json) -> Json:
    """The latest since the CSV last succeeded. OLM retries, so the phase may not be Failed."""
    for step in (csv["status"], *reversed(conditions_of(csv))):
        if step.get("phase") in ("Failed", "Succeeded"):
            return step if step["phase"] == "Failed" else {}
    return {}
