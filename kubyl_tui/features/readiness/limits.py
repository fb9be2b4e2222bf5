"""What one version of an operator declares about the platform, held against a target release."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from kubyl_kube.objects import Json, annotations_of, dig, mappings_at, text_at
from kubyl_tui.domain.findings import Finding, Level, Unread, quoted
from kubyl_tui.features.readiness.assessment import (
    Basis,
    Clearance,
    by_gravity,
    cleared,
    reason,
)
from kubyl_tui.features.readiness.releases import Platform, PlatformRelease, Product, dotted
from kubyl_tui.olm.csvs import PROPERTIES, parse_properties
from kubyl_tui.olm.fbc.packages import CatalogBundle
from kubyl_tui.olm.platform import (
    MAX_OPENSHIFT,
    OPENSHIFT_RANGE,
    kubernetes_maximums,
    minor_of,
    openshift_maximum,
    removed_in,
    renumbered,
    values_of,
)

AUTHORED = "olm.properties"
_UNENFORCED = "OLM will not stop you, so act first."


@dataclass(frozen=True)
class DeclaredLimits:
    annotations: Json
    enforced_in: str = PROPERTIES
    """The annotation from which OpenShift takes the limit that it enforces."""
    min_kubernetes: str = ""
    native_apis: list[Json] = field(default_factory=list)

    @classmethod
    def of_csv(cls, csv: Json) -> "DeclaredLimits":
        minimum = text_at(csv, "spec", "minKubeVersion")
        return cls(annotations_of(csv), PROPERTIES, minimum, mappings_at(csv, "spec", "nativeAPIs"))

    @classmethod
    def of_entry(cls, bundle: CatalogBundle) -> "DeclaredLimits":
        return cls({PROPERTIES: bundle.properties}, min_kubernetes=bundle.min_kubernetes)

    def properties(self, annotation: str) -> list[Json]:
        text = text_at(self.annotations, annotation)
        return parse_properties(text) if text else []

    def is_garbled(self, annotation: str) -> bool:
        """`properties` passes over what it cannot read, and that may be a limit."""
        try:
            parsed = json.loads(text_at(self.annotations, annotation) or "[]")
        except (ValueError, RecursionError):
            return True
        entries = dig(parsed, "properties", default=[]) if isinstance(parsed, dict) else parsed
        return not (isinstance(entries, list) and all(isinstance(e, dict) for e in entries))


def reasons_for(
    declared: DeclaredLimits, target: PlatformRelease, platform: Platform
) -> list[Finding]:
    found = [*_kubernetes(declared, target)]
    if declared.is_garbled(AUTHORED):
        message = f"Its annotation {AUTHORED} cannot be read, and may hold a limit."
        found.append(reason(Level.UNCHECKED, "properties", message))
    for each in (*_openshift(declared, target), *_published(declared, target)):
        if target.product is Product.OPENSHIFT or isinstance(platform.openshift, str):
            found.insert(0, each)
        elif not isinstance(each, Clearance):
            found.append(_elsewhere(each, platform.openshift))
    return by_gravity(found)


def _elsewhere(found: Finding, openshift: Unread | None) -> Finding:
    if openshift is None:
        return reason(Level.INFO, found.check, f"This applies only on OpenShift: {found.message}")
    message = f"If this is OpenShift ({openshift.why}): {found.message}"
    return reason(Level.UNCHECKED, found.check, message)


def _openshift(declared: DeclaredLimits, target: PlatformRelease) -> Iterator[Finding]:
    check = "max-openshift-version"
    enforced = values_of(declared.properties(declared.enforced_in), MAX_OPENSHIFT)
    limits = enforced or values_of(declared.properties(AUTHORED), MAX_OPENSHIFT)
    highest = openshift_maximum(limits)
    if declared.is_garbled(annotation := declared.enforced_in):
        message = f"Its annotation {annotation} cannot be read, so OLM holds every upgrade."
        yield reason(Level.BLOCKER, check, message)
    elif limits and not highest:
        effect = "OLM holds every minor upgrade." if enforced else "The limit cannot be checked."
        message = f"{MAX_OPENSHIFT} is {quoted(limits)}, not one major.minor. {effect}"
        yield reason(Level.BLOCKER if enforced else Level.UNCHECKED, check, message)
    elif highest and renumbered(highest) < target.openshift:
        effect = "OLM holds the upgrade." if enforced else _UNENFORCED
        yield reason(Level.BLOCKER, check, f"Allows OpenShift up to {limits[0]}. {effect}")
    elif highest:
        yield cleared(Basis.WITHIN_LIMIT, check, f"Allows OpenShift up to {limits[0]}.")


def _published(declared: DeclaredLimits, target: PlatformRelease) -> Iterator[Finding]:
    check, published = "openshift-range", text_at(declared.annotations, OPENSHIFT_RANGE).strip()
    message = f"Is published for OpenShift {published}."
    bounded = re.fullmatch(r"(?:v?\d+\.\d+ *- *|=)(v?\d+\.\d+)", published)
    if bounded and (last := minor_of(bounded[1])):
        if renumbered(last) < target.openshift:
            yield reason(Level.BLOCKER, check, f"{message} {_UNENFORCED}")
        else:
            yield cleared(Basis.WITHIN_LIMIT, check, message)
    # A bare version, or a list of them, means "and later".
    elif published and not re.fullmatch(r"v?\d+\.\d+(, *v?\d+\.\d+)*", published):
        yield reason(Level.UNCHECKED, check, f"Its range, {quoted(published)}, cannot be read.")


def _kubernetes(declared: DeclaredLimits, target: PlatformRelease) -> Iterator[Finding]:
    check, wanted = "max-kube-version", target.kubernetes
    holds = f"; {target} has {dotted(wanted)}" if target.product is Product.OPENSHIFT else ""
    properties = declared.properties(PROPERTIES) + declared.properties(AUTHORED)
    for limit in dict.fromkeys(kubernetes_maximums(properties, declared.annotations)):
        message = f"Is made for Kubernetes up to {limit}{holds}."
        if (highest := minor_of(limit)) is None:
            yield reason(Level.UNCHECKED, check, f"Its maximum, {quoted(limit)}, is not a version.")
        elif highest < wanted:
            yield reason(Level.BLOCKER, check, f"{message} {_UNENFORCED}")
        else:
            yield cleared(Basis.WITHIN_LIMIT, check, message)
    if (minor_of(declared.min_kubernetes) or wanted) > wanted:
        message = f"Needs Kubernetes {declared.min_kubernetes} or later{holds}."
        yield reason(Level.BLOCKER, "min-kube-version", message)
    for api in declared.native_apis:
        if (removal := removed_in(api)) and removal <= wanted:
            name = f"{text_at(api, 'kind')} {text_at(api, 'group')}/{text_at(api, 'version')}"
            message = f"Needs {name}, which Kubernetes {dotted(removal)} removed."
            yield reason(Level.BLOCKER, "removed-api", message)
