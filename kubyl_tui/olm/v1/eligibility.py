"""Whether a bundle can run on OLM v1: one set of rules, whatever the bundle was read from."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from kubyl_kube.objects import Json
from kubyl_tui.domain.findings import Finding, Level, Section, Verdict, gravest_first, verdict_of
from kubyl_tui.olm.fbc import traits as reading
from kubyl_tui.olm.fbc.traits import REGISTRY_V1, Names, Traits
from kubyl_tui.olm.v1.support import Support as Support
from widgets.tones import Tone
from widgets.words import several

ALL, OWN, SINGLE = "AllNamespaces", "OwnNamespace", "SingleNamespace"
_MOST_NAMED = 4


OUTCOMES = {
    Verdict.BLOCKED: "blocked",
    Verdict.UNCHECKED: "unknown",
    Verdict.CLEAN: "no known blocker",
}
"""None says "compatible", which no manifest can show."""
_TONES: dict[Verdict, Tone] = {
    Verdict.BLOCKED: "error",
    Verdict.UNCHECKED: "unknown",
    Verdict.CLEAN: "good",
}
_WEIGHTS = {Level.BLOCKER: "blocks", Level.UNCHECKED: "doubt", Level.INFO: "advice"}
_FIXES = {
    Level.BLOCKER: "Choose another version, or run the operator with OLM v0.",
    Level.UNCHECKED: "Check this in the bundle, or try it on a test cluster.",
}


@dataclass(frozen=True, slots=True)
class Eligibility:
    findings: tuple[Finding, ...]
    """Gravest first. The findings have no subject, as many bundles share them."""
    unseen: tuple[Finding, ...] = ()
    """Notes on what this kind of source never shows."""

    @property
    def reasons(self) -> list[Finding]:
        return gravest_first([*self.unseen, *self.findings])

    def messages(self, level: Level) -> list[str]:
        return [finding.message for finding in self.findings if finding.level == level]

    @property
    def blockers(self) -> list[str]:
        return self.messages(Level.BLOCKER)

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.findings)

    @property
    def outcome(self) -> str:
        return OUTCOMES[self.verdict]

    @property
    def tone(self) -> Tone:
        return _TONES[self.verdict]

    def to_json(self) -> Json:
        reasons = [
            {
                "weight": "unseen" if each in self.unseen else _WEIGHTS[each.level],
                "rule": each.check,
                "message": each.message,
            }
            for each in self.reasons
        ]
        return {"outcome": self.outcome, "reasons": reasons}


def reason(level: Level, check: str, message: str) -> Finding:
    return Finding(Section.COMPATIBILITY, level, check, "", message, fix=_FIXES.get(level, ""))


def of_csv(
    csv: Json,
    support: Support,
    operator_condition: Json | None = None,
    targets: list[str] | None = None,
) -> Eligibility:
    """An installed CSV. `targets` are the namespaces it watches now; `[""]` is all of them."""
    watched = tuple(targets) if targets else None
    return judge(reading.of_csv(csv, operator_condition), support, watched)


def of_head(head: Json, support: Support) -> Eligibility:
    """The head of one of a PackageManifest's `status.channels`."""
    return judge(reading.of_head(head), support)


@lru_cache(maxsize=4096)
def judge(traits: Traits, support: Support, watched: Names | None = None) -> Eligibility:
    """A catalog's entries carry their `traits` already."""
    reasons = [
        *_contents(traits),
        *_modes(traits.modes, support, watched),
        *_webhooks(traits, support),
        *(reason(Level.BLOCKER, "deployment", fault) for fault in traits.deployment_faults),
        *(reason(Level.BLOCKER, "webhook", fault) for fault in traits.webhook_faults),
        *_conditions(traits.uses_conditions),
    ]
    return Eligibility(tuple(gravest_first(reasons)), tuple(_unseen(traits)))


def watch_problem(modes: Names | None, namespace: str, watched: str) -> str:
    """Why a bundle cannot be installed in `namespace` to watch `watched`; empty if it can."""
    needed = ALL if not watched else OWN if watched == namespace else SINGLE
    if modes is None or needed in modes:
        return ""
    allowed = {ALL: "empty", OWN: f"{namespace}, its own", SINGLE: "a namespace other than its own"}
    choices = " or ".join(text for mode, text in allowed.items() if mode in modes)
    return f"The bundle does not support {needed}: the watch namespace must be {choices}."


def _contents(traits: Traits) -> Iterator[Finding]:
    if traits.format != REGISTRY_V1:
        message = f"Is a {traits.format} bundle, and OLM v1 installs only {REGISTRY_V1}."
        yield reason(Level.BLOCKER, "bundle-format", message)
    refusal = "OLM v1 refuses a bundle that declares a dependency, even one that is installed."
    for check, what, names in (
        ("required-api", "the API", traits.required_apis),
        ("required-package", "the package", traits.required_packages),
    ):
        if names:
            yield reason(Level.BLOCKER, check, f"Requires {what} {_listed(names)}. {refusal}")
    if traits.constraints:
        said = _listed(tuple(filter(None, traits.constraints)))
        message = f"Declares an olm.constraint{f' ({said})' if said else ''}. {refusal}"
        yield reason(Level.BLOCKER, "constraint", message)
    if traits.required_packages is None:
        message = (
            "Whether the bundle depends on other packages is not recorded here. OLM v1 would "
            "refuse one that does."
        )
        yield reason(Level.UNCHECKED, "required-package", message)
    if traits.api_services is None:
        message = (
            "Whether the bundle owns API services is not recorded here. OLM v1 would refuse one "
            "that does."
        )
        yield reason(Level.UNCHECKED, "api-service", message)
    elif traits.api_services:
        message = f"Owns the API service {_listed(traits.api_services)}, which OLM v1 cannot run."
        yield reason(Level.BLOCKER, "api-service", message)


def _modes(modes: Names | None, support: Support, watched: Names | None) -> Iterator[Finding]:
    check = "install-mode"
    if modes is None:
        yield reason(Level.UNCHECKED, check, "The bundle's install modes are not recorded here.")
    elif ALL in modes:
        if watched and watched != ("",):
            message = (
                f"Watches only {_listed(watched)} now; on OLM v1 it would watch all namespaces"
            )
            if len(watched) == 1 and {OWN, SINGLE} & set(modes):
                message += ", unless given a watch namespace (Technology Preview)"
            yield reason(Level.INFO, check, f"{message}.")
    elif not {OWN, SINGLE} & set(modes):
        message = f"Supports none of the install modes that OLM v1 has: {ALL}, {OWN} and {SINGLE}."
        yield reason(Level.BLOCKER, check, message)
    else:
        needs = f"Does not support {ALL}, so it needs a watch namespace (Technology Preview)"
        if support.watch_namespace is None:
            yield reason(
                Level.UNCHECKED, check, f"{needs}; whether OLM v1 has that here is not known."
            )
        elif not support.watch_namespace:
            whose = "this cluster's OLM v1" if support.installed else "OLM v1's standard release"
            yield reason(Level.BLOCKER, check, f"{needs}, which {whose} lacks.")
        elif watched and len(watched) > 1:
            message = f"{needs}. OLM v1 takes one, and the operator watches {_listed(watched)} now."
            yield reason(Level.BLOCKER, check, message)
        else:
            yield reason(Level.INFO, check, f"{needs}.")


def _webhooks(traits: Traits, support: Support) -> Iterator[Finding]:
    check = "webhook"
    if not traits.webhooks:
        return
    others = tuple(mode for mode in traits.modes or () if mode != ALL)
    if "ConversionWebhook" in traits.webhooks and others:
        message = (
            f"Has a conversion webhook, which needs {ALL} as the only install mode, and it"
            f" supports {_listed(others)}."
        )
        yield reason(Level.BLOCKER, check, message)
    if not support.webhooks:
        message = "Has webhooks, which need OLM v1 1.6 or newer; the release here is not known."
        yield reason(Level.UNCHECKED, check, message)
    needs = "Has webhooks, whose certificates need cert-manager or OpenShift's service CA"
    if support.issuer:
        yield reason(Level.INFO, check, f"Its webhooks get certificates from {support.issuer}.")
    elif support.issuer is None:
        yield reason(Level.UNCHECKED, check, f"{needs}; whether either is here is not known.")
    elif support.installed is False:
        yield reason(Level.INFO, check, f"{needs}. Install one with OLM v1.")
    else:
        yield reason(Level.BLOCKER, check, f"{needs}, and this cluster has neither.")


def _conditions(used: bool | None) -> Iterator[Finding]:
    if used:
        message = (
            "Writes to its OperatorCondition. OLM v1 has none, so the operator could not hold an "
            "upgrade back and may fail to start. Pin the version."
        )
        yield reason(Level.UNCHECKED, "operator-condition", message)


def _unseen(traits: Traits) -> Iterator[Finding]:
    if traits.webhooks is None:
        message = "Webhooks are not recorded here. Any need OLM v1 1.6 and a certificate issuer."
        yield reason(Level.INFO, "webhook", message)
    if traits.uses_conditions is None:
        message = "Reliance on OperatorConditions, which OLM v1 lacks, is not recorded here."
        yield reason(Level.INFO, "operator-condition", message)


def _listed(names: Names) -> str:
    return several(names, _MOST_NAMED)
