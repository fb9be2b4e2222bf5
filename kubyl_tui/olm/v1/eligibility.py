"""Whether a bundle can run on OLM v1: one set of rules, whatever the bundle was read from."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from kubyl_kube.objects import Json
from kubyl_tui.olm.fbc import traits as reading
from kubyl_tui.olm.fbc.traits import REGISTRY_V1, Names, Traits
from kubyl_tui.olm.v1.support import Support as Support
from widgets.tones import Tone
from widgets.words import several

ALL, OWN, SINGLE = "AllNamespaces", "OwnNamespace", "SingleNamespace"
_MOST_NAMED = 4


class Outcome(StrEnum):
    BLOCKED = "blocked"
    UNKNOWN = "unknown"
    NO_KNOWN_BLOCKER = "no known blocker"


_TONES: dict[Outcome, Tone] = {
    Outcome.BLOCKED: "error",
    Outcome.UNKNOWN: "unknown",
    Outcome.NO_KNOWN_BLOCKER: "good",
}


class Weight(StrEnum):
    BLOCKS = "blocks"
    DOUBT = "doubt"
    """It may block, and makes the outcome unknown."""
    UNSEEN = "unseen"
    """This kind of source never shows it, so it is listed and leaves the outcome alone."""
    ADVICE = "advice"


@dataclass(frozen=True, slots=True)
class EligibilityReason:
    weight: Weight
    rule: str
    message: str


@dataclass(frozen=True, slots=True)
class Eligibility:
    reasons: tuple[EligibilityReason, ...]
    """Gravest first."""

    def messages(self, *weights: Weight) -> list[str]:
        return [reason.message for reason in self.reasons if reason.weight in weights]

    @property
    def blockers(self) -> list[str]:
        return self.messages(Weight.BLOCKS)

    @property
    def outcome(self) -> Outcome:
        if self.blockers:
            return Outcome.BLOCKED
        return Outcome.UNKNOWN if self.messages(Weight.DOUBT) else Outcome.NO_KNOWN_BLOCKER

    @property
    def tone(self) -> Tone:
        return _TONES[self.outcome]

    def to_json(self) -> Json:
        reasons = [
            {"weight": each.weight.value, "rule": each.rule, "message": each.message}
            for each in self.reasons
        ]
        return {"outcome": self.outcome.value, "reasons": reasons}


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
        *_conditions(traits.uses_conditions),
    ]
    return Eligibility(tuple(sorted(reasons, key=lambda each: list(Weight).index(each.weight))))


def watch_problem(modes: Names | None, namespace: str, watched: str) -> str:
    """Why a bundle cannot be installed in `namespace` to watch `watched`; empty if it can."""
    needed = ALL if not watched else OWN if watched == namespace else SINGLE
    if modes is None or needed in modes:
        return ""
    allowed = {ALL: "empty", OWN: f"{namespace}, its own", SINGLE: "another than its own"}
    choices = " or ".join(text for mode, text in allowed.items() if mode in modes)
    return f"It does not support {needed}: the watch namespace must be {choices}."


def _contents(traits: Traits) -> Iterator[EligibilityReason]:
    if traits.format != REGISTRY_V1:
        message = f"Is a {traits.format} bundle, and OLM v1 installs only {REGISTRY_V1}."
        yield EligibilityReason(Weight.BLOCKS, "bundle-format", message)
    refusal = "OLM v1 refuses a bundle that declares a dependency, even one that is installed."
    for rule, what, names in (
        ("required-api", "the API", traits.required_apis),
        ("required-package", "the package", traits.required_packages),
    ):
        if names:
            yield EligibilityReason(
                Weight.BLOCKS, rule, f"Requires {what} {_listed(names)}. {refusal}"
            )
    if traits.constraints:
        said = _listed(tuple(filter(None, traits.constraints)))
        message = f"Declares an olm.constraint{f' ({said})' if said else ''}. {refusal}"
        yield EligibilityReason(Weight.BLOCKS, "constraint", message)
    if traits.required_packages is None:
        message = "Whether it depends on other packages is not recorded here; that would block it."
        yield EligibilityReason(Weight.DOUBT, "required-package", message)
    if traits.api_services is None:
        message = "Whether it owns API services is not recorded here; that would block it."
        yield EligibilityReason(Weight.DOUBT, "api-service", message)
    elif traits.api_services:
        message = f"Owns the API service {_listed(traits.api_services)}, which OLM v1 cannot run."
        yield EligibilityReason(Weight.BLOCKS, "api-service", message)


def _modes(
    modes: Names | None, support: Support, watched: Names | None
) -> Iterator[EligibilityReason]:
    rule = "install-mode"
    if modes is None:
        yield EligibilityReason(Weight.DOUBT, rule, "Its install modes are not recorded here.")
    elif ALL in modes:
        if watched and watched != ("",):
            message = (
                f"Watches only {_listed(watched)} now; on OLM v1 it would watch all namespaces"
            )
            if len(watched) == 1 and {OWN, SINGLE} & set(modes):
                message += ", unless given a watch namespace (Technology Preview)"
            yield EligibilityReason(Weight.ADVICE, rule, f"{message}.")
    elif not {OWN, SINGLE} & set(modes):
        message = f"Supports none of the install modes that OLM v1 has: {ALL}, {OWN} and {SINGLE}."
        yield EligibilityReason(Weight.BLOCKS, rule, message)
    else:
        needs = f"Does not support {ALL}, so it needs a watch namespace (Technology Preview)"
        if support.watch_namespace is None:
            yield EligibilityReason(
                Weight.DOUBT, rule, f"{needs}; whether OLM v1 has that here is not known."
            )
        elif not support.watch_namespace:
            whose = "this cluster's OLM v1" if support.installed else "OLM v1's standard release"
            yield EligibilityReason(Weight.BLOCKS, rule, f"{needs}, which {whose} lacks.")
        elif watched and len(watched) > 1:
            message = f"{needs}. OLM v1 takes one, and it watches {_listed(watched)} now."
            yield EligibilityReason(Weight.BLOCKS, rule, message)
        else:
            yield EligibilityReason(Weight.ADVICE, rule, f"{needs}.")


def _webhooks(traits: Traits, support: Support) -> Iterator[EligibilityReason]:
    rule = "webhook"
    if traits.webhooks is None:
        message = "Webhooks are not recorded here. Any need OLM v1 1.6 and a certificate issuer."
        yield EligibilityReason(Weight.UNSEEN, rule, message)
    if not traits.webhooks:
        return
    others = tuple(mode for mode in traits.modes or () if mode != ALL)
    if "ConversionWebhook" in traits.webhooks and others:
        message = (
            f"Has a conversion webhook, which needs {ALL} as the only install mode, and it"
            f" supports {_listed(others)}."
        )
        yield EligibilityReason(Weight.BLOCKS, rule, message)
    if not support.webhooks:
        message = "Has webhooks, which need OLM v1 1.6 or newer; the release here is not known."
        yield EligibilityReason(Weight.DOUBT, rule, message)
    needs = "Has webhooks, whose certificates need cert-manager or OpenShift's service CA"
    if support.issuer:
        yield EligibilityReason(
            Weight.ADVICE, rule, f"Its webhooks get certificates from {support.issuer}."
        )
    elif support.issuer is None:
        yield EligibilityReason(
            Weight.DOUBT, rule, f"{needs}; whether either is here is not known."
        )
    elif support.installed is False:
        yield EligibilityReason(Weight.ADVICE, rule, f"{needs}. Install one with OLM v1.")
    else:
        yield EligibilityReason(Weight.BLOCKS, rule, f"{needs}, and this cluster has neither.")


def _conditions(used: bool | None) -> Iterator[EligibilityReason]:
    rule = "operator-condition"
    if used is None:
        message = "Reliance on OperatorConditions, which OLM v1 lacks, is not recorded here."
        yield EligibilityReason(Weight.UNSEEN, rule, message)
    elif used:
        message = (
            "Writes to its OperatorCondition. OLM v1 has none, so it could not hold an upgrade"
            " back and may fail to start. Pin the version."
        )
        yield EligibilityReason(Weight.DOUBT, rule, message)


def _listed(names: Names) -> str:
    return several(names, _MOST_NAMED)
