"""What one version of an operator declares about the platform, held against a target release."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from kubyl_kube.objects import Json, annotations_of, dig, mappings_at, text_at
from kubyl_tui.operators.csvs import PROPERTIES, parse_properties
from kubyl_tui.readiness.assessment import RANK, Reason, Verdict, by_gravity
from kubyl_tui.readiness.releases import Platform, Product, Release, dotted
from kubyl_tui.readiness.removed_apis import removed_in
from kubyl_tui.review.findings import Unread, quoted
from kubyl_tui.review.platform import (
    MAX_OPENSHIFT,
    OPENSHIFT_RANGE,
    kubernetes_maximums,
    minor_of,
    openshift_maximum,
    renumbered,
    values_of,
)

AUTHORED = "olm.properties"
_UNENFORCED = "OLM will not hold the upgrade for that."


@dataclass(frozen=True)
class Declared:
    annotations: Json
    enforced_in: str = PROPERTIES
    """The annotation from which OpenShift takes the limit that it enforces."""
    min_kubernetes: str = ""
    native_apis: list[Json] = field(default_factory=list)

    @classmethod
    def of_csv(cls, csv: Json) -> "Declared":
        minimum = text_at(csv, "spec", "minKubeVersion")
        return cls(annotations_of(csv), PROPERTIES, minimum, mappings_at(csv, "spec", "nativeAPIs"))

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


def verdict_of(reasons: Iterable[Reason]) -> Verdict:
    found = {reason.verdict for reason in reasons} - {Verdict.NOTE}
    return min(found, key=RANK.__getitem__, default=Verdict.NO_LIMIT)


def reasons_for(declared: Declared, target: Release, platform: Platform) -> list[Reason]:
    found = [*_kubernetes(declared, target)]
    if declared.is_garbled(AUTHORED):
        message = f"Its annotation {AUTHORED} cannot be read, and may hold a limit."
        found.append(Reason(Verdict.UNKNOWN, "properties", message))
    for reason in (*_openshift(declared, target), *_published(declared, target)):
        if target.product is Product.OPENSHIFT or isinstance(platform.openshift, str):
            found.insert(0, reason)
        elif reason.verdict is not Verdict.WITHIN_LIMIT:
            found.append(_elsewhere(reason, platform.openshift))
    return by_gravity(found)


def _elsewhere(reason: Reason, openshift: Unread | None) -> Reason:
    if openshift is None:
        return Reason(
            Verdict.NOTE, reason.check, f"On OpenShift, which this is not: {reason.message}"
        )
    message = f"If this is OpenShift ({openshift.why}): {reason.message}"
    return Reason(Verdict.UNKNOWN, reason.check, message)


def _openshift(declared: Declared, target: Release) -> Iterator[Reason]:
    check = "max-openshift-version"
    enforced = values_of(declared.properties(declared.enforced_in), MAX_OPENSHIFT)
    limits = enforced or values_of(declared.properties(AUTHORED), MAX_OPENSHIFT)
    highest = openshift_maximum(limits)
    if declared.is_garbled(annotation := declared.enforced_in):
        message = f"Its annotation {annotation} cannot be read, so OLM holds every upgrade."
        yield Reason(Verdict.BLOCKED, check, message)
    elif limits and not highest:
        effect = "OLM holds every minor upgrade." if enforced else "It cannot be compared."
        message = f"{MAX_OPENSHIFT} is {quoted(limits)}, not one major.minor. {effect}"
        yield Reason(Verdict.BLOCKED if enforced else Verdict.UNKNOWN, check, message)
    elif highest and renumbered(highest) < target.openshift:
        effect = "OLM holds the upgrade." if enforced else _UNENFORCED
        yield Reason(Verdict.BLOCKED, check, f"Allows OpenShift up to {limits[0]}. {effect}")
    elif highest:
        yield Reason(Verdict.WITHIN_LIMIT, check, f"Allows OpenShift up to {limits[0]}.")


def _published(declared: Declared, target: Release) -> Iterator[Reason]:
    check, published = "openshift-range", text_at(declared.annotations, OPENSHIFT_RANGE).strip()
    message = f"Is published for OpenShift {published}."
    bounded = re.fullmatch(r"(?:v?\d+\.\d+ *- *|=)(v?\d+\.\d+)", published)
    if bounded and (last := minor_of(bounded[1])):
        if renumbered(last) < target.openshift:
            yield Reason(Verdict.BLOCKED, check, f"{message} {_UNENFORCED}")
        else:
            yield Reason(Verdict.WITHIN_LIMIT, check, message)
    # A bare version, or a list of them, means "and later".
    elif published and not re.fullmatch(r"v?\d+\.\d+(, *v?\d+\.\d+)*", published):
        yield Reason(Verdict.UNKNOWN, check, f"Its range, {quoted(published)}, cannot be read.")


def _kubernetes(declared: Declared, target: Release) -> Iterator[Reason]:
    check, wanted = "max-kube-version", target.kubernetes
    holds = f"; {target} has {dotted(wanted)}" if target.product is Product.OPENSHIFT else ""
    properties = declared.properties(PROPERTIES) + declared.properties(AUTHORED)
    for limit in dict.fromkeys(kubernetes_maximums(properties, declared.annotations)):
        message = f"Is made for Kubernetes up to {limit}{holds}."
        if (highest := minor_of(limit)) is None:
            yield Reason(Verdict.UNKNOWN, check, f"Its maximum, {quoted(limit)}, is not a version.")
        elif highest < wanted:
            yield Reason(Verdict.BLOCKED, check, f"{message} {_UNENFORCED}")
        else:
            yield Reason(Verdict.WITHIN_LIMIT, check, message)
    if (minor_of(declared.min_kubernetes) or wanted) > wanted:
        message = f"Needs Kubernetes {declared.min_kubernetes} or later{holds}."
        yield Reason(Verdict.BLOCKED, "min-kube-version", message)
    for api in declared.native_apis:
        if (removal := removed_in(api)) and removal <= wanted:
            name = f"{text_at(api, 'kind')} {text_at(api, 'group')}/{text_at(api, 'version')}"
            message = f"Needs {name}, which Kubernetes {dotted(removal)} removed."
            yield Reason(Verdict.BLOCKED, "removed-api", message)
