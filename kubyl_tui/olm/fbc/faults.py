"""What OLM v1's renderer refuses in a CSV's spec. Its rules are stricter than OLM v0's."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TypeVar

from kubyl_kube.objects import Json, dig, mappings_at, text_at
from reconciler.names import DNS_SUBDOMAIN, fits

T = TypeVar("T")
_CONFIGURATIONS = re.compile(r"\*|(mutating|validating)webhookconfigurations?", re.IGNORECASE)
_REFUSED = "which OLM v1 refuses."


def deployment_faults(spec: Json | None) -> Iterator[str]:
    names = _deployments(spec)
    for name in _repeated(names):
        yield f"Has two Deployments named {name}, {_REFUSED}"
    for name in (name for name in names if not _is_subdomain(name)):
        yield f"Its Deployment {name!r} has an invalid name, {_REFUSED}"


def webhook_faults(spec: Json | None) -> Iterator[str]:
    # OLM always writes the name, so an entry without one is only a summary of a webhook.
    hooks = [hook for hook in mappings_at(spec, "webhookdefinitions") if "generateName" in hook]
    deployments = _deployments(spec)
    owned = {
        text_at(crd, "name") for crd in mappings_at(spec, "customresourcedefinitions", "owned")
    }
    converted: list[str] = []
    for hook in hooks:
        name, deployment = text_at(hook, "generateName"), text_at(hook, "deploymentName")
        if not _is_subdomain(name):
            yield f"Its webhook {name!r} has an invalid name, {_REFUSED}"
        if deployment not in deployments:
            yield f"Its webhook {name} names the missing Deployment {deployment!r}, {_REFUSED}"
        if hook.get("type") == "ConversionWebhook":
            converted += _texts(hook, "conversionCRDs")
        else:
            for target in _forbidden_targets(hook):
                yield f"Its webhook {name} intercepts {target}, {_REFUSED}"
    for kind, name in _repeated((text_at(h, "type"), text_at(h, "generateName")) for h in hooks):
        yield f"Has two webhooks of type {kind} named {name}, {_REFUSED}"
    for crd in _repeated(converted):
        yield f"Has two conversion webhooks for {crd}, {_REFUSED}"
    for crd in set(converted) - owned:
        yield f"Converts {crd} without owning it, {_REFUSED}"


def _forbidden_targets(hook: Json) -> Iterator[str]:
    for rule in mappings_at(hook, "rules"):
        for group in _texts(rule, "apiGroups"):
            if group in ("*", "olm.operatorframework.io"):
                yield "all API groups" if group == "*" else f"the API group {group}"
            elif group == "admissionregistration.k8s.io":
                resources = filter(_CONFIGURATIONS.fullmatch, _texts(rule, "resources"))
                yield from (f"{resource}.{group}" for resource in resources)


def _deployments(spec: Json | None) -> list[str]:
    return [text_at(each, "name") for each in mappings_at(spec, "install", "spec", "deployments")]


def _texts(holder: Json, key: str) -> list[str]:
    return list(map(str, found)) if isinstance(found := dig(holder, key), list) else []


def _is_subdomain(name: str) -> bool:
    return fits(name, DNS_SUBDOMAIN, 253)


def _repeated(items: Iterable[T]) -> list[T]:
    return [item for item, count in Counter(items).items() if count > 1]
