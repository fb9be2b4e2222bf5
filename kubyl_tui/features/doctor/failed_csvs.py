"""A CSV that OLM refuses to install, and tries again for ever."""

import re

from kubyl_kube.kinds import DEPLOYMENTS
from kubyl_kube.objects import kind_and_name, mappings_at, text_at
from kubyl_tui.features.doctor import resubscribing
from kubyl_tui.features.doctor.edits import Edit, Repair
from kubyl_tui.features.doctor.evidence import (
    Forecast,
    NamespaceState,
    csv_state,
    heading,
    is_half_upgraded,
)
from kubyl_tui.features.doctor.findings import Diagnosis, Level, identity
from kubyl_tui.features.doctor.plan_errors import BUNDLE_FAULT, IMMUTABLE, cause_of
from kubyl_tui.features.doctor.workloads import what_runs
from kubyl_tui.olm.csv_history import REINSTALLING, Setback
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.subscription_config import config_of
from kubyl_tui.olm.workloads import deployments_of
from widgets.words import several

_OF_THE_BUNDLE = re.compile(
    r"is invalid|InvalidWebhookDescription|InvalidInstall|conversion webhook|not found for"
)


def failed_csv(ns: NamespaceState, op: Operator, setback: Setback) -> Diagnosis:
    why = setback.message.removeprefix("install strategy failed: ").rstrip(".")
    check, fix = "csv-failed", "Remove that cause; OLM tries again by itself."
    plan, repairs = ns.plan_of(op), []
    forecast = ns.cluster.forecast(plan)
    if immutable := IMMUTABLE.search(why):
        kind, name, field = immutable.groups()
        check = "immutable-field"
        why = f"the new version changes {field} of the {kind} {name}, which is immutable"
        fix = f"Delete the {kind} {name}; OLM then creates it again. Nothing else is needed."
        if forecast.foreign:
            fix = (
                "An object in the way is not this operator's (see the evidence). Rename or move"
                " that object, or run this operator in another namespace."
            )
        repairs = _replacement(op, forecast)
    elif setback.reason == REINSTALLING and (absent := _absent_deployments(op)):
        why = f"a webhook or API service names the Deployment {absent}, which the CSV does not have"
        fix = BUNDLE_FAULT
    elif setback.reason == REINSTALLING:
        why = f"OLM installs the CSV over and over ({why})"
        fix = (
            "Stop whatever changes the operator's Deployment or webhooks, or read olm-operator's "
            "log."
        )
    elif configured := _configured(op, why):
        fix = (
            f"The Subscription sets {configured}, so look there first; OLM tries again by itself"
            " once that is corrected. If the value is not from there, tell the bundle's publisher."
        )
    elif (cause := cause_of(ns, why)).check != "plan-failed" and "webhook:" not in why:
        fix = cause.remedy if cause.hopeless else f"{cause.remedy} OLM tries again by itself."
    elif _OF_THE_BUNDLE.search(f"{setback.reason} {why}"):
        fix = BUNDLE_FAULT
    if is_half_upgraded(op) and op.subscription:
        repairs += resubscribing.choices(ns, [op], plan, forward=False)
        if fix == BUNDLE_FAULT:
            fix += f" {resubscribing.PAST_A_BAD_VERSION}"
    return Diagnosis(
        Level.BLOCKER,
        check,
        identity(op.newest_csv),
        f"{heading(op)} failed: {why}.{what_runs(ns, op)}",
        [*(csv_state(ns.cluster, each) for each in ns.csvs_of(op)[::-1]), *forecast.in_the_way],
        fix,
        repairs=repairs,
    )


def _configured(op: Operator, error: str) -> str:
    """The parts of the Subscription's config that OLM copies to the fields which were refused."""
    if not re.search(r'Deployment\.apps "[^"]+" is invalid', error):
        return ""
    paths = re.findall(r"\b(?:spec\.template|metadata)\.[^\s:]+", error)
    refused = {word for path in paths for word in re.findall(r"\w+", path)}
    config = config_of(op.subscription)
    return several([f"spec.config.{key}" for key in config if config[key] and key in refused])


def _replacement(op: Operator, forecast: Forecast) -> list[Repair]:
    """OLM keeps trying, so it creates at once what it could not update."""
    doomed = forecast.objects
    if not (forecast.passes and doomed and all(obj["kind"] == DEPLOYMENTS.kind for obj in doomed)):
        return []
    repair = Repair(
        f"Delete {several(list(map(kind_and_name, doomed)))}",
        [Edit("delete", DEPLOYMENTS, obj) for obj in doomed],
        [
            "The operator stops until OLM has created the object again and the pod of "
            f"{op.target} is ready."
        ],
        word=op.package,
        replaces=True,
    )
    return [repair]


def _absent_deployments(op: Operator) -> str:
    spec = op.newest_csv.get("spec")
    served = mappings_at(spec, "webhookdefinitions")
    served += mappings_at(spec, "apiservicedefinitions", "owned")
    named = {text_at(each, "deploymentName") for each in served}
    return several(sorted(named - deployments_of(op, newest_only=True).keys() - {""}))
