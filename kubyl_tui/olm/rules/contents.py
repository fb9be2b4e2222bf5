"""Faults in a bundle that stop OLM on any cluster."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from kubyl_kube.objects import Json, dig, kind_and_name, mappings_at, name_of, text_at
from kubyl_tui.domain.findings import Finding, quoted
from kubyl_tui.olm.bundles.bundle import TYPED_KINDS, Bundle, installs
from kubyl_tui.olm.csvs import described_crds
from kubyl_tui.olm.rules.wording import NEVER, PLAN_FAILS, bundle_fault

DISCOVERED_KINDS = {
    *("PrometheusRule", "ServiceMonitor", "PodDisruptionBudget", "PriorityClass", "NetworkPolicy"),
    *("VerticalPodAutoscaler", "ConsoleYAMLSample", "ConsoleQuickStart", "ConsoleCLIDownload"),
    *("ConsoleLink", "ConsolePlugin"),
}
"""OLM sends these as their files have them, so the cluster must serve that API version."""
INSTALLED_KINDS = TYPED_KINDS.keys() | DISCOVERED_KINDS
LONGEST_LABEL = 63
_NAME = re.compile(r"[a-z0-9]([-.a-z0-9]*[a-z0-9])?")


def content_findings(bundle: Bundle) -> Iterator[Finding]:
    for obj in bundle.others:
        if (kind := obj["kind"]) not in INSTALLED_KINDS:
            message = (
                f"The bundle ships a {kind}, a kind that OLM v0 does not install. {PLAN_FAILS}"
            )
            change = f"take the {kind} out of the bundle"
            yield bundle_fault("unsupported-kind", kind_and_name(obj), message, change)
    yield from _csv_faults(bundle.csv)
    yield from _deployment_faults(bundle.csv)
    yield from _permission_faults(bundle)


def repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def _csv_faults(csv: Json) -> Iterator[Finding]:
    subject = kind_and_name(csv)
    if len(name_of(csv)) > LONGEST_LABEL or not _NAME.fullmatch(name_of(csv)):
        message = (
            "OLM labels what it makes with the CSV's name, which may hold only lower-case letters,"
            f" digits, '-' and '.', and {LONGEST_LABEL} of them at most. {NEVER}"
        )
        yield bundle_fault("csv-name", subject, message, "rename the CSV")
    if (strategy := text_at(csv, "spec", "install", "strategy")) != "deployment":
        message = f"OLM has no install strategy {quoted(strategy)}, and will make no InstallPlan."
        change = "set spec.install.strategy to deployment"
        yield bundle_fault("install-strategy", subject, message, change)
    for mode in repeated(mode["type"] for mode in mappings_at(csv, "spec", "installModes")):
        message = f"spec.installModes lists {mode} more than once. The new CSV will fail."
        yield bundle_fault("install-mode", mode, message, "list each install mode once")
    for entry in (*described_crds(csv, "owned"), *described_crds(csv, "required")):
        if "." not in entry["name"]:
            message = f"The CSV lists the CRD {entry['name']} without its API group. {NEVER}"
            yield bundle_fault("crd-description", entry["name"], message, "name it plural.group")


def _deployment_faults(csv: Json) -> Iterator[Finding]:
    if dig(csv, "spec", "install", "spec", "deployments") is None:
        message = f"The CSV has no spec.install.spec.deployments, which is required. {PLAN_FAILS}"
        yield bundle_fault("install-strategy", kind_and_name(csv), message, "list the Deployments")
    deployments = installs(csv, "deployments")
    last = {each["name"]: each.get("spec") for each in deployments}
    for name in sorted({d["name"] for d in deployments if d.get("spec") != last[d["name"]]}):
        message = f"The CSV has two Deployments named {name}, which overwrite each other. {NEVER}"
        change = "give each Deployment its own name"
        yield bundle_fault("install-strategy", f"Deployment {name}", message, change)
    for name, spec in last.items():
        if dig(spec, "paused") is True and dig(spec, "replicas") != 0:
            message = f"Deployment {name} is paused, so its new pods will not start. {NEVER}"
            yield bundle_fault("install-strategy", f"Deployment {name}", message, "unpause it")


def _permission_faults(bundle: Bundle) -> Iterator[Finding]:
    holders = [
        (kind_and_name(obj), obj.get("rules", []), obj["kind"] == "Role")
        for obj in bundle.others
        if obj["kind"] in ("Role", "ClusterRole")
    ]
    for part in ("permissions", "clusterPermissions"):
        for entry in installs(bundle.csv, part):
            subject = f"{part} of ServiceAccount {quoted(text_at(entry, 'serviceAccountName'))}"
            for field in ("serviceAccountName", "rules"):
                if entry.get(field) in (None, ""):
                    message = f"An entry of the CSV's {part} has no {field}. {PLAN_FAILS}"
                    yield bundle_fault("permission-invalid", subject, message, f"add {field}")
            holders.append((subject, entry.get("rules", []), part == "permissions"))
    for subject, rules, namespaced in holders:
        for fault in sorted({_rule_fault(rule, namespaced) for rule in rules} - {""}):
            message = f"The API server refuses an RBAC rule that {fault}. {PLAN_FAILS}"
            yield bundle_fault("permission-invalid", subject, message, "correct the rule")


def _rule_fault(rule: Json, namespaced: bool) -> str:
    if not rule.get("nonResourceURLs"):
        needed = ("verbs", "apiGroups", "resources")
        return next((f"has no {field}" for field in needed if not rule.get(field)), "")
    if namespaced:
        return "grants nonResourceURLs within a namespace"
    if any(map(rule.get, ("apiGroups", "resources", "resourceNames"))):
        return "names both resources and nonResourceURLs"
    return "" if rule.get("verbs") else "has no verbs"
