"""What operator-controller's messages mean, and what to do about each."""

import re
from typing import NamedTuple

from kubyl_tui.domain.versions import order
from kubyl_tui.olm.fbc.ranges import is_pin
from widgets.words import several


class Explanation(NamedTuple):
    cause: str
    fix: str
    passing: bool = False
    """The error usually clears by itself."""


_STAY_ON_V0 = "Choose a version that OLM v1 supports, or install the package with OLM v0."
_PIN = "pin the installed version (OLM ignores a pin while a revision is rolling out)"
_STORED = Explanation(
    "The new CRD drops a stored version, {}",
    "Make a version that the new CRD keeps the storage version, rewrite the instances, and remove"
    f" the old version from the CRD's status.storedVersions. Or {_PIN}. Turning the safety check"
    " off does not help: the API server refuses the CRD too.",
)
_WORDING = Explanation(
    "The CRD safety check refuses a change to a description, title, example or message",
    "Such a change harms no instance. Set spec.install.preflight.crdUpgradeSafety.enforcement to"
    " None for this upgrade, or pin the installed version.",
)
_NO_EDGE = Explanation(
    "No upgrade edge leads to that version",
    "The version must be the installed one or one hop from it, in the extension's channels and in"
    " a catalog that it selects. Upgrade hop by hop, pin the installed version, or change"
    " channels.",
)
_UPGRADING = re.compile(
    r'currently installed version "([^"]+)": no bundles found for package "[^"]*"'
    r'(?: matching version "([^"]*)")?'
)
# A message can match several patterns, so the most particular come first. What a pattern's group
# captures takes the place of `{}`.
_KNOWN = {
    "in multiple catalogs with the same priority": Explanation(
        "Several catalogs of one priority offer the package",
        "Select one catalog in spec.source.catalog.selector, or raise one catalog's priority.",
    ),
    "has a dependency declared via property": Explanation(
        "Unsupported bundle: it declares a dependency",
        f"OLM v1 refuses the bundle even if the dependency is installed. {_STAY_ON_V0}",
    ),
    "error upgrading from currently installed version": _NO_EDGE,
    "no bundles found for package": Explanation(
        "No catalog offers that package, channel and version",
        "Check the package, channel and version, and that the selector matches a ClusterCatalog "
        "that is serving. A range matches a pre-release only if it names one.",
    ),
    "unsupported bundle: apiService": Explanation(
        "Unsupported bundle: it owns an API service", _STAY_ON_V0
    ),
    "certificate provider is nil": Explanation(
        "Unsupported bundle: nothing issues its webhooks' certificates",
        "OLM v1 must be set up with cert-manager or OpenShift's service CA.",
    ),
    "unsupported bundle: webhookDefinitions": Explanation(
        "Unsupported bundle: it has webhooks", "Webhooks need OLM v1 1.6 or newer."
    ),
    "does not support AllNamespaces install mode": Explanation(
        "Unsupported bundle: it cannot watch all namespaces",
        "The bundle needs a watch namespace (Technology Preview), which is off in this OLM v1. "
        "Install the package with OLM v0, or use OLM v1's experimental release.",
    ),
    "conversion webhooks are only supported": Explanation(
        "Unsupported bundle: a conversion webhook needs AllNamespaces alone", _STAY_ON_V0
    ),
    "unsupported bundle": Explanation(
        "Unsupported bundle",
        "OLM v1 does not fall back to an older bundle. Pin a version that it supports.",
    ),
    r"stored versions? (?:removed : \[|\")([^\]\"]+)": _STORED,
    r"(\w+) was previously a storage version": _STORED,
    "validating upgrade for CRD": Explanation(
        "A CRD change failed the safety check",
        "Pin the installed version, or check that no instance is harmed and then set"
        " spec.install.preflight.crdUpgradeSafety.enforcement to None. An instance then loses the"
        " value of any field that is removed.",
    ),
    "cannot be managed by operator-controller": Explanation(
        "An object belongs to another installer",
        "Often that object is a CRD from an OLM v0 or Helm install of the same package. OLM v1 "
        "cannot take it over, and deleting a CRD deletes all its instances.",
    ),
    r"(?s)object collisions.*olm\.operatorframework\.io/revision.*Owner: nil": Explanation(
        "The extension collides with its own objects, which a deleted revision left with no "
        "controller",
        "Deleting a stuck revision does not roll back, and asking for the newer version collides "
        "too. No fix is known short of a reinstall, which deletes the CRDs: back up their "
        "instances.",
    ),
    r"revision object collisions[^\n]*\s+Object (\w+)": Explanation(
        "A {} of the bundle belongs to another installer",
        "OLM v1 does not take over an object that it did not make. Remove the object that the"
        " message names; deleting a CRD deletes all its instances.",
    ),
    r'service account "([^"]+)" not found': Explanation(
        "The service account {} does not exist",
        "Create the service account in the extension's namespace, with the rights to install the "
        "bundle. OLM then goes on by itself.",
    ),
    r'"system:serviceaccount:([^"]+)" (?:cannot|\(groups=)': Explanation(
        "The service account {} lacks permissions",
        "Bind the service account to a role that can manage every object of the bundle, and that "
        "holds every permission that the bundle grants. OLM then goes on by itself.",
    ),
    r'no matches for kind "(\w+)"': Explanation(
        "The bundle needs {}, which the cluster does not serve",
        "Install the missing CRDs (Certificate and Issuer come with cert-manager, which OLM v1"
        " needs for webhooks). OLM then goes on by itself.",
    ),
    r"is invalid: ([\w.\[\]]+): .*(?:is immutable|may not (?:be )?change|cannot change)": (
        Explanation(
            "The new version changes {}, which is immutable",
            f"The object cannot be updated in place. Ask the publisher for a fix, and {_PIN}.",
        )
    ),
    r'cache for catalog "([^"]+)" not found': Explanation(
        "The content of the catalog {} has just changed",
        "This clears by itself. If it lasts for minutes, read operator-controller's log.",
        passing=True,
    ),
    "error creating image source|reading manifest|pinging container registry|error copying image": (
        Explanation(
            "The bundle image cannot be pulled",
            "Check that the registry or mirror has the image, and operator-controller's pull "
            "secret. OLM then goes on by itself.",
        )
    ),
    "not found as OpenAPI V3 path": Explanation(
        "operator-controller does not know an API group that was added after it started",
        "Restart operator-controller.",
    ),
    "exceeded quota|failed quota": Explanation(
        "A ResourceQuota refuses an object of the bundle",
        "Raise the quota that the message names. OLM then goes on by itself.",
    ),
    "denied (?:the )?request": Explanation(
        "An admission policy or webhook refuses an object of the bundle",
        f"Exempt the object from the policy that the message names, or {_PIN}.",
    ),
    r'namespaces? "([^"]+)" not found': Explanation(
        "The namespace {} does not exist", "Create the namespace. OLM then goes on by itself."
    ),
    "invalid ClusterExtension configuration": Explanation(
        "spec.config does not fit the bundle",
        "Correct spec.config. A bundle without AllNamespaces needs a watchNamespace that its "
        "modes allow.",
    ),
    "pre-authorization failed": Explanation(
        "The service account lacks permissions",
        "The service account must be able to create the whole bundle, and hold every "
        "permission that the bundle grants.",
    ),
    "is not being served": Explanation(
        "A selected catalog is not being served",
        "One such catalog stops resolution. Repair that catalog, turn it off, or select another.",
    ),
}


def explain(message: str) -> Explanation | None:
    if upgrading := _UPGRADING.search(message):
        return _no_successor(*upgrading.groups(""))
    if "validating upgrade for CRD" in message and all(map(_is_wording, message.splitlines())):
        return _WORDING
    for pattern, meaning in _KNOWN.items():
        if found := re.findall(pattern, message):
            return meaning._replace(cause=meaning.cause.format(several([*dict.fromkeys(found)])))
    return None


def _is_wording(line: str) -> bool:
    """One line lists a field's changes, with semicolons between. One cut short may hide others."""
    changes = line.partition("unhandled changes found (")[2]
    changed = set(re.findall(r"(?:^|; )([A-Z]\w+) ", changes))
    harmless = {"Description", "Title", "Example", "Message"}
    return bool(changed) and changed <= harmless and changes.endswith(")")


def _no_successor(installed: str, wanted: str) -> Explanation:
    """A bundle is its own successor, so a catalog that still has it satisfies a pin on it."""
    if wanted in ("", installed, installed.partition("+")[0]):
        return Explanation(
            f"No selected catalog offers the installed version, {installed}, any more",
            "The operator keeps running. Restore the ClusterCatalog that it came from, or select a"
            " catalog and channel that have it.",
        )
    if is_pin(wanted) and order(wanted) < order(installed):
        return Explanation(
            f"No upgrade edge leads back from {installed} to {wanted}",
            f"Pin {installed}, which is installed. To force the downgrade, set"
            " upgradeConstraintPolicy to SelfCertified; nothing then protects the operator's data.",
        )
    return _NO_EDGE
