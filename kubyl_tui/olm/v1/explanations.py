"""What operator-controller's messages mean, and what to do about each."""

from typing import NamedTuple


class Explanation(NamedTuple):
    cause: str
    fix: str


_STAY_ON_V0 = "Choose a version without it, or install the package with OLM v0."
# A message can hold several of these phrases, so the most particular come first.
_KNOWN = {
    "in multiple catalogs with the same priority": Explanation(
        "Several catalogs of one priority offer it",
        "Select one catalog in spec.source.catalog.selector, or raise one catalog's priority.",
    ),
    "has a dependency declared via property": Explanation(
        "Unsupported bundle: it declares a dependency",
        f"OLM v1 refuses it even if the dependency is installed. {_STAY_ON_V0}",
    ),
    "error upgrading from currently installed version": Explanation(
        "No upgrade edge leads to that version",
        "The version must be the installed one or one hop from it, and in the extension's"
        " channels. Upgrade hop by hop, pin the installed version, or change channels.",
    ),
    "no bundles found for package": Explanation(
        "No catalog offers that package, channel and version",
        "Check the three, and that the selector matches a ClusterCatalog that is serving. A range"
        " matches a pre-release only if it names one.",
    ),
    "unsupported bundle: apiService": Explanation(
        "Unsupported bundle: it owns an API service", _STAY_ON_V0
    ),
    "certificate provider is nil": Explanation(
        "Unsupported bundle: nothing issues its webhooks' certificates",
        "OLM v1 must be set up with cert-manager or OpenShift's service CA.",
    ),
    "unsupported bundle: webhookDefinitions": Explanation(
        "Unsupported bundle: it has webhooks", "They need OLM v1 1.6 or newer."
    ),
    "does not support AllNamespaces install mode": Explanation(
        "Unsupported bundle: it cannot watch all namespaces",
        "It needs a watch namespace (Technology Preview), which is off in this OLM v1. Install it"
        " with OLM v0, or use OLM v1's experimental release.",
    ),
    "conversion webhooks are only supported": Explanation(
        "Unsupported bundle: a conversion webhook needs AllNamespaces alone", _STAY_ON_V0
    ),
    "unsupported bundle": Explanation(
        "Unsupported bundle",
        "OLM v1 does not fall back to an older one. Pin a version that it supports.",
    ),
    "validating upgrade for CRD": Explanation(
        "A CRD change failed the safety check",
        "Pin the installed version, or check that no instance is harmed and then set"
        " spec.install.preflight.crdUpgradeSafety.enforcement to None.",
    ),
    "cannot be managed by operator-controller": Explanation(
        "An object belongs to another installer",
        "Often it is a CRD from an OLM v0 or Helm install of the same package. OLM v1 cannot take"
        " it over, and deleting a CRD deletes all its instances.",
    ),
    "invalid ClusterExtension configuration": Explanation(
        "spec.config does not fit the bundle",
        "Correct it. A bundle without AllNamespaces needs a watchNamespace that its modes allow.",
    ),
    "pre-authorization failed": Explanation(
        "The service account lacks permissions",
        "It must be able to create the whole bundle, and hold every permission that it grants.",
    ),
    "is not being served": Explanation(
        "A selected catalog is not being served",
        "One such catalog stops resolution. Mend it, switch it off, or select another.",
    ),
}


def explain(message: str) -> Explanation | None:
    return next((meaning for phrase, meaning in _KNOWN.items() if phrase in message), None)
