"""What the hub says about a package."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from kubyl_kube.objects import Json, qualified, text_at
from kubyl_tui.features.hub.offers import HubRow
from kubyl_tui.features.hub.prose import sections
from kubyl_tui.olm.csvs import SUGGESTED_NAMESPACE, api_entries, api_group
from kubyl_tui.olm.groups import supported_modes
from kubyl_tui.olm.packages.package import CAPABILITIES, Channel, capability_rank
from widgets.details import Block, Card, Facts
from widgets.words import several

MOST_LISTED = 40
MOST_LINES = 300
OPENING = 1_500
"""The characters of a description that a brief account has: about a screenful."""
_FEATURE = "features.operators.openshift.io/"


@lru_cache(maxsize=16)
def describe(offer: HubRow, namespace: str, *, brief: bool = False) -> list[Block]:
    """`namespace` is the one that the session is confined to, if any."""
    package, channels = offer.package, offer.channels()
    default = channels.get(package.default_channel) or next(iter(channels.values()), None)
    head = default.head if default else {}
    about = text_at(head, "spec", "description")
    cut = brief and len(about) > OPENING
    by = f" · {package.provider}" if package.provider else ""
    return [
        Card(f"{package.title} {package.version}{by}", _present([package.summary])),
        *_standing(offer, namespace),
        *_deprecations(offer, channels),
        Facts("", [*_essentials(offer, head), *_apis(head)]),
        Facts("Channels", list(_channels(channels, default))),
        *_prose(about[:OPENING].rpartition("\n")[0] if cut else about),
        Card("…", tone="muted") if cut else Facts("More", list(_more(head))),
    ]


def _standing(offer: HubRow, namespace: str) -> Iterator[Card]:
    for each in offer.installs[:MOST_LISTED]:
        where = f"{each.version} in {each.namespace}".strip()
        if each.olm != offer.olm:
            clash = f"OLM {offer.olm} cannot take over its CRDs."
            yield Card(f"{each.status}: {where}, by OLM {each.olm}", [clash], "warning")
        elif each.catalog and not offer.is_source_of(each):
            yield Card(f"{each.status}: {where}, from {qualified(*each.catalog)}", tone="muted")
        else:
            yield Card(f"{each.status}: {where}", tone=each.tone)
    if offer.why_unsure:
        yield Card("Where the package is installed is unknown", [offer.why_unsure], "unknown")
    elif not offer.installs:
        scope = f" in {namespace}; other namespaces are not read" if namespace else ""
        yield Card(f"Not installed{'' if offer.origin else scope}", tone="muted")
    if verdict := offer.eligibility:
        reasons = [reason.message for reason in verdict.reasons]
        yield Card(f"On OLM v1: {verdict.outcome}", reasons, verdict.tone)


def _deprecations(offer: HubRow, channels: dict[str, Channel]) -> Iterator[Card]:
    if offer.package.deprecation:
        yield Card("The package is deprecated", [offer.package.deprecation], "warning")
    said = {f"Channel {name}": each.deprecation for name, each in channels.items()}
    for channel in channels.values():
        said |= {entry.version or entry.name: entry.deprecation for entry in channel.entries}
    alike: dict[str, list[str]] = {}
    for subject, message in said.items():
        alike.setdefault(message, []).append(subject)
    if lines := [f"{_listed(those)}: {message}" for message, those in alike.items() if message]:
        yield Card("Some channels or versions are deprecated", lines[:MOST_LISTED], "warning")


def _essentials(offer: HubRow, head: Json) -> Iterator[tuple[str, str]]:
    package = offer.package
    level = capability_rank(package.capability) + 1
    kind = "ClusterCatalog" if offer.origin else "CatalogSource"
    yield "Install modes", ", ".join(sorted(supported_modes(head))) or "none are given"
    yield "Catalog", f"{package.catalog_name} ({kind})"
    yield "Capability", package.capability + f" ({level} of {len(CAPABILITIES)})" * bool(level)
    yield "Categories", ", ".join(package.categories)
    minimum = text_at(head, "spec", "minKubeVersion")
    yield "Kubernetes", minimum and f"{minimum} or newer"


def _apis(head: Json) -> Iterator[tuple[str, str]]:
    for label, role in (("Provides", "owned"), ("Requires", "required")):
        by_group: dict[str, dict[str, None]] = {}
        for api in api_entries(head.get("spec"), role):
            by_group.setdefault(f"{api_group(api)}/{api['version']}", {})[api["kind"]] = None
        lines = [f"{', '.join(kinds)} ({group})" for group, kinds in by_group.items()]
        yield label, "\n".join(lines)


def _channels(channels: dict[str, Channel], default: Channel | None) -> Iterator[tuple[str, str]]:
    first = sorted(channels.values(), key=lambda each: each is not default)[:MOST_LISTED]
    yield from (_channel(each, each is default) for each in first)
    if more := len(channels) - len(first):
        yield "…", f"and {more:,} more; y shows them"


def _channel(channel: Channel, is_default: bool) -> tuple[str, str]:
    head = text_at(channel.head, "metadata", "name")
    others = [entry.version or entry.name for entry in channel.entries if entry.name != head]
    marks = _present(["default" * is_default, "deprecated" * bool(channel.deprecation)])
    text = (channel.version or head or "empty") + (f" ({', '.join(marks)})" if marks else "")
    return channel.name, text + (f"; also {_listed(others)}" if others else "")


def _prose(markdown: str) -> Iterator[Card]:
    room = MOST_LINES
    for heading, lines in sections(markdown):
        yield Card(heading or "Description", lines[:room])
        if (room := room - len(lines) - 2) <= 0:
            yield Card("The description may go on; y shows all of it.", tone="muted")
            return


def _more(head: Json) -> Iterator[tuple[str, str]]:
    spec, annotations = head.get("spec", {}), head.get("metadata", {}).get("annotations", {})
    for label, name in (
        ("Repository", "repository"),
        ("Image", "containerImage"),
        ("Support", "support"),
        ("Certified", "certified"),
        ("Suggested namespace", SUGGESTED_NAMESPACE),
    ):
        yield label, annotations.get(name, "")
    claimed = (name for name, value in annotations.items() if value == "true")
    yield "Features", ", ".join(n.removeprefix(_FEATURE) for n in claimed if n.startswith(_FEATURE))
    yield "Maturity", spec.get("maturity", "")
    yield "Keywords", _listed(spec.get("keywords", []))
    yield "Links", "\n".join(f"{link['name']}: {link['url']}" for link in spec.get("links", []))


def _present(texts: Sequence[str]) -> list[str]:
    return list(filter(None, texts))


def _listed(names: Sequence[str]) -> str:
    return several(names, MOST_LISTED)
