"""What the user asks to have installed, and the defaults for what they leave open."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from kubyl_kube.errors import BadInput
from kubyl_kube.objects import Json, name_of, namespace_of, text_at
from kubyl_tui.domain.findings import quoted
from kubyl_tui.features.install.offer import InstallContext, OfferedPackage
from kubyl_tui.olm.csvs import SUGGESTED_NAMESPACE
from kubyl_tui.olm.groups import EVERYWHERE, Targets, supported_modes, targets_of
from kubyl_tui.olm.packages.package import Channel, ChannelVersion
from kubyl_tui.olm.queries import by_namespace
from kubyl_tui.olm.subscription_config import with_texts
from reconciler.names import DNS_LABEL, fits

ALL, OWN, SINGLE, MULTI = MODES = (
    "AllNamespaces",
    "OwnNamespace",
    "SingleNamespace",
    "MultiNamespace",
)
AUTOMATIC, MANUAL = "Automatic", "Manual"
GLOBAL_HOMES = ("openshift-operators", "operators")


@dataclass(frozen=True)
class InstallRequest:
    offer: OfferedPackage
    channel: Channel
    entry: ChannelVersion
    namespace: str
    targets: Targets
    approval: str
    config: Json = field(default_factory=dict, repr=False)

    @property
    def package(self) -> str:
        return self.offer.package.name

    @property
    def is_head(self) -> bool:
        return self.entry.name == name_of(self.channel.head)

    @property
    def subscription_spec(self) -> dict[str, str]:
        return {
            "name": self.package,
            "channel": self.channel.name,
            "source": self.offer.package.catalog,
            "sourceNamespace": self.offer.package.catalog_namespace,
            "startingCSV": self.entry.name,
            "installPlanApproval": self.approval,
        }

    def __str__(self) -> str:
        return f"{self.package} {self.entry.version}"


def versions_of(channel: Channel) -> dict[str, ChannelVersion]:
    """By label, the head first. An old package server lists no entries."""
    head = name_of(channel.head)
    listed = [entry for entry in channel.entries if entry.name]
    entries = [entry for entry in listed if entry.name == head] or [
        ChannelVersion(head, channel.version, "")
    ]
    labelled: dict[str, ChannelVersion] = {}
    for entry in [*entries, *(entry for entry in listed if entry.name != head)]:
        label = entry.version if entry.version and entry.version not in labelled else entry.name
        labelled[label] = entry._replace(version=entry.version or entry.name)
    return labelled


def modes_of(channel: Channel, entry: ChannelVersion) -> list[str]:
    """The head's modes first. Another version may support others, and the catalog does not say."""
    supported = supported_modes(channel.head)
    if entry.name == name_of(channel.head) and supported & set(MODES):
        return [mode for mode in MODES if mode in supported]
    return sorted(MODES, key=lambda mode: mode not in supported)


def chosen(offer: OfferedPackage, values: Mapping[str, str]) -> tuple[Channel, ChannelVersion, str]:
    """The channel, version and mode that `values` name, or else the defaults."""
    channels = offer.channels
    default = channels.get(offer.package.default_channel) or next(iter(channels.values()))
    channel = channels.get(values.get("channel", ""), default)
    versions = versions_of(channel)
    entry = versions.get(values.get("version", "")) or next(iter(versions.values()))
    return channel, entry, values.get("mode") or modes_of(channel, entry)[0]


def default_namespace(
    offer: OfferedPackage, channel: Channel, mode: str, context: InstallContext
) -> str:
    if context.catalog_is_global is False:
        return offer.package.catalog_namespace
    homes = by_namespace(context.groups.objects)
    everywhere = sorted(
        (namespace_of(groups[0]) for groups in homes.values() if _is_global(groups)),
        key=lambda name: (*(name != home for home in GLOBAL_HOMES), name),
    )
    suggested = text_at(channel.head, "metadata", "annotations", SUGGESTED_NAMESPACE)
    free = suggested not in homes or (suggested in everywhere) == (mode == ALL)
    if fits(suggested, DNS_LABEL) and free and (mode == ALL or suggested not in GLOBAL_HOMES):
        return suggested
    if mode == ALL:
        return next(iter(everywhere), GLOBAL_HOMES[-1])
    return namespace_named_for(offer.package.name)


def namespace_named_for(package: str) -> str:
    return re.sub("[^a-z0-9]+", "-", package.lower())[:63].strip("-") or "operator"


def _is_global(groups: list[Json]) -> bool:
    return len(groups) == 1 and targets_of(groups[0]) == EVERYWHERE


def namespace_name(text: str) -> str:
    if not fits(text, DNS_LABEL):
        raise BadInput(
            f"{quoted(text)} is not a namespace name. Use up to 63 lower-case letters, digits and"
            " hyphens, with a letter or digit at each end."
        )
    return text


def request_from(
    offer: OfferedPackage,
    values: Mapping[str, str],
    context: InstallContext,
    config: Mapping[str, str] | None = None,
) -> InstallRequest:
    """`values` may hold `channel`, `version`, `mode`, `namespace`, `watch` and `approval`."""
    channel, entry, mode = chosen(offer, values)
    namespace = namespace_name(
        values.get("namespace") or default_namespace(offer, channel, mode, context)
    )
    # `startingCSV` pins nothing: under Automatic, OLM climbs to the head at once.
    held = values.get("approval") == MANUAL or entry.name != name_of(channel.head)
    targets = _targets(mode, namespace, values.get("watch", ""), context)
    approval, pods = MANUAL if held else AUTOMATIC, with_texts({}, config or {})
    return InstallRequest(offer, channel, entry, namespace, targets, approval, pods)


def _targets(mode: str, namespace: str, watch: str, context: InstallContext) -> Targets:
    if mode in (ALL, OWN):
        return EVERYWHERE if mode == ALL else (namespace,)
    targets = tuple(sorted(set(map(namespace_name, watch.replace(",", " ").split()))))
    groups = context.groups.within(namespace)
    if not targets and isinstance(groups, list) and len(groups) == 1:
        targets = targets_of(groups[0])
    if mode == SINGLE and (len(targets) != 1 or targets[0] in ("", namespace)):
        raise BadInput(f"{SINGLE} watches one namespace other than {namespace}. Name it in Watch.")
    if mode == MULTI and len(targets) < 2:
        raise BadInput(f"{MULTI} watches two or more namespaces. Name them in Watch.")
    return targets
