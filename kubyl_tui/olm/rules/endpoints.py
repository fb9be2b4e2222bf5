"""The webhooks and APIServices that a CSV describes, and that OLM makes from it."""

from collections.abc import Iterator

from kubyl_kube.objects import Json, mappings_at, text_at
from kubyl_tui.domain.findings import Finding, quoted
from kubyl_tui.olm.bundles.bundle import Bundle, installs, webhooks
from kubyl_tui.olm.csvs import described_crds
from kubyl_tui.olm.groups import supported_modes
from kubyl_tui.olm.rules.contents import repeated
from kubyl_tui.olm.rules.wording import NEVER, bundle_fault

CONVERSION = "ConversionWebhook"
_ADMISSION = ("ValidatingAdmissionWebhook", "MutatingAdmissionWebhook")
# OLM compares a rule's resources with these kinds, so the real, plural names pass.
_PROTECTED = {"*", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"}


def api_services(csv: Json, relation: str) -> dict[str, Json]:
    """By APIService name. Of several entries for one name, OLM checks the last."""
    entries = mappings_at(csv, "spec", "apiservicedefinitions", relation)
    return {f"{text_at(each, 'version')}.{text_at(each, 'group')}": each for each in entries}


def deployment_names(csv: Json) -> set[str]:
    return {text_at(each, "name") for each in installs(csv, "deployments")}


def service_name(description: Json) -> str:
    """The Service that OLM puts before the Deployment of a webhook or an APIService."""
    return f"{text_at(description, 'deploymentName')}-service"


def endpoint_findings(bundle: Bundle) -> Iterator[Finding]:
    hooks = webhooks(bundle.csv)
    for name in repeated(text_at(hook, "generateName") for hook in hooks):
        message = f"Two webhooks have the generateName {quoted(name)}. {NEVER}"
        yield bundle_fault(
            "webhook-name", f"webhook {name}", message, "give each webhook its own name"
        )
    for hook in hooks:
        for check, fault, change in _webhook_faults(hook, bundle):
            yield bundle_fault(check, _title(hook), f"{fault} {NEVER}", change)
    owned = api_services(bundle.csv, "owned")
    described = [("webhook-deployment", _title(hook), hook) for hook in hooks]
    described += [("apiservice-deployment", f"APIService {n}", api) for n, api in owned.items()]
    for check, subject, description in described:
        if (name := text_at(description, "deploymentName")) not in deployment_names(bundle.csv):
            message = f"The CSV has no Deployment {quoted(name)} to serve {subject}. {NEVER}"
            change = "set deploymentName to one of the CSV's Deployments"
            yield bundle_fault(check, subject, message, change)


def _title(hook: Json) -> str:
    return f"{text_at(hook, 'type')} {text_at(hook, 'generateName')}"


def _webhook_faults(hook: Json, bundle: Bundle) -> Iterator[tuple[str, str, str]]:
    """Each is a check, what is wrong, and what the publisher has to change."""
    for reach in sorted({reach for rule in hook.get("rules", ()) for reach in _forbidden(rule)}):
        yield "webhook-rules", f"OLM allows no webhook on {reach}.", "narrow the webhook's rules"
    for field in ("sideEffects", "admissionReviewVersions"):
        if hook.get(field) is None:
            yield "webhook-invalid", f"The webhook has no {field}.", f"add {field}"
    if hook.get("type") == CONVERSION:
        yield from _conversion_faults(hook, bundle)
    elif hook.get("type") not in _ADMISSION:
        fault = f"OLM has no webhook type {quoted(hook.get('type'))}."
        yield "webhook-invalid", fault, "correct the type"


def _forbidden(rule: Json) -> Iterator[str]:
    groups = rule.get("apiGroups", ())
    if "*" in groups:
        yield "all API groups"
    if "operators.coreos.com" in groups:
        yield "its own API group, operators.coreos.com"
    if "admissionregistration.k8s.io" in groups and _PROTECTED & set(rule.get("resources", ())):
        yield "webhook configurations"


def _conversion_faults(hook: Json, bundle: Bundle) -> Iterator[tuple[str, str, str]]:
    if others := " and ".join(sorted(supported_modes(bundle.csv) - {"AllNamespaces"})):
        fault = (
            "OLM installs a conversion webhook only if AllNamespaces is the sole install mode,"
            f" and the CSV supports {others}."
        )
        yield "install-mode", fault, "support AllNamespaces alone"
    if not hook.get("conversionCRDs"):
        yield "conversion-crd", "The conversion webhook names no CRD.", "fill in conversionCRDs"
    owned = {entry["name"] for entry in described_crds(bundle.csv, "owned")}
    for name in hook.get("conversionCRDs", ()):
        if name not in owned:
            fault = f"The conversion webhook names the CRD {name}, which the CSV does not own."
            yield "conversion-crd", fault, "list only owned CRDs in conversionCRDs"
        elif name in bundle.crds and not bundle.crds[name].prunes:
            fault = f"The CRD {name} has preserveUnknownFields, which rules out conversion."
            yield "conversion-crd", fault, "set spec.preserveUnknownFields to false"
