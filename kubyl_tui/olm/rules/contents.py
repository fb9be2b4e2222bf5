"""Faults in a bundle that stop OLM on any cluster."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from kubyl_kube.objects import Json, dig, kind_and_name, mappings_at, name_of, text_at
from kubyl_tui.domain.findings import Finding, quoted
from kubyl_tui.olm.bundles.bundle import Bundle, installs
from kubyl_tui.olm.bundles.kinds import INSTALLED
from kubyl_tui.olm.csvs import described_crds
from kubyl_tui.olm.rules.wording import NEVER, PLAN_FAILS, bundle_fault

_LONGEST_LABEL = 63
_NAME = re.compile(r"[a-z0-9]([-.a-z0-9]*[a-z0-9])?")


def content_findings(bundle: Bundle) -> Iterator[Finding]:
    for obj in bundle.others:
        if (kind := obj["kind"]) not in INSTALLED:
            message = (
                f"The bundle ships a {kind}, a kind that OLM v0 does not install. {PLAN_FAILS}"
            )
            change = f"take the {kind} out of the bundle"
            yield bundle_fault("unsupported-kind", kind_and_name(obj), message, change)
    yield from _csv_faults(bundle.csv)
    yield from _deployment_faults(bundle.csv)
    yield from _permission_faults(bundle.csv)


def repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def _csv_faults(csv: Json) -> Iterator[Finding]:
    subject = kind_and_name(csv)
    if len(name_of(csv)) > _LONGEST_LABEL or not _NAME.fullmatch(name_of(csv)):
        message = (
            "OLM labels what it makes with the CSV's name, which may hold only lower-case letters,"
            f" digits, '-' and '.', and {_LONGEST_LABEL} of them at most. {NEVER}"
        )
        yield bundle_fault("csv-name", subject, message, "rename the CSV")
    yield from strategy_faults(csv)
    for mode in repeated(mode["type"] for mode in mappings_at(csv, "spec", "installModes")):
        message = f"spec.installModes lists {mode} more than once. The new CSV will fail."
        yield bundle_fault("install-mode", mode, message, "list each install mode once")
    for entry in (*described_crds(csv, "owned"), *described_crds(csv, "required")):
        if "." not in entry["name"]:
            message = f"The CSV lists the CRD {entry['name']} without its API group. {NEVER}"
            yield bundle_fault("crd-description", entry["name"], message, "name it plural.group")


def strategy_faults(csv: Json) -> Iterator[Finding]:
    if (strategy := text_at(csv, "spec", "install", "strategy")) != "deployment":
        message = f"OLM has no install strategy {quoted(strategy)}, and will make no InstallPlan."
        change = "set spec.install.strategy to deployment"
        yield bundle_fault("install-strategy", kind_and_name(csv), message, change)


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


def _permission_faults(csv: Json) -> Iterator[Finding]:
    for part in ("permissions", "clusterPermissions"):
        for index, entry in enumerate(installs(csv, part)):
            for field in ("serviceAccountName", "rules"):
                if entry.get(field) in (None, ""):
                    subject = f"spec.install.spec.{part}[{index}]"
                    message = f"An entry of the CSV's {part} has no {field}. {PLAN_FAILS}"
                    yield bundle_fault("permission-invalid", subject, message, f"add {field}")
