"""The install form's fields, and what it says of the values as they are typed."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from kubyl_kube.errors import BadInput
from kubyl_tui.domain.findings import Level
from kubyl_tui.features.install.installation import assess
from kubyl_tui.features.install.offer import InstallContext, OfferedPackage
from kubyl_tui.features.install.request import (
    ALL,
    AUTOMATIC,
    MANUAL,
    MULTI,
    OWN,
    SINGLE,
    InstallRequest,
    chosen,
    default_namespace,
    modes_of,
    request_from,
    versions_of,
)
from kubyl_tui.olm import groups
from kubyl_tui.olm.groups import needed_modes
from kubyl_tui.shell.config_fields import config_fields, edited_texts
from kubyl_tui.shell.forms import Field
from widgets.details import Block, Card

MOST_NOTES = 2
_MODE_HINTS = {
    ALL: "The operator watches every namespace.",
    OWN: "The operator watches only the namespace that it runs in.",
    SINGLE: "The operator watches one other namespace.",
    MULTI: "The operator watches several namespaces.",
}
_APPROVAL_HINTS = {
    AUTOMATIC: "OLM installs each new version of the channel.",
    MANUAL: "Each upgrade waits for your review.",
}


@dataclass
class InstallForm:
    offer: OfferedPackage
    context: InstallContext
    allowed: list[str] = field(default_factory=list)
    """Namespaces where the user may subscribe, if that is not all of them."""

    @property
    def title(self) -> str:
        return f"Install {self.offer.package.name} from {self.offer.package.catalog_name}"

    def request(self, values: Mapping[str, str]) -> InstallRequest:
        return request_from(self.offer, values, self.context, edited_texts({}, values))

    def fields(self, values: Mapping[str, str]) -> dict[str, Field]:
        channel, entry, mode = chosen(self.offer, values)
        versions = versions_of(channel)
        held = entry != next(iter(versions.values()))
        namespace = default_namespace(self.offer, channel, mode, self.context)
        if self.allowed and namespace not in self.allowed:
            namespace = self.allowed[0]
        known = self.allowed or sorted(self.context.namespaces)
        approval_hint = _APPROVAL_HINTS.get(values.get("approval", ""), "")
        return {
            "channel": Field(
                "Channel",
                options=list(self.offer.channels),
                default=self.offer.package.default_channel,
            ),
            "version": Field("Version", options=list(versions)),
            "mode": Field(
                "Install mode",
                _MODE_HINTS.get(mode, ""),
                options=modes_of(channel, entry),
                default=self._fitting_mode(),
            ),
            "namespace": Field("Namespace", suggestions=known, default=namespace),
            "watch": Field(
                "Watch",
                "Separate the names with commas." if mode == MULTI else "",
                suggestions=sorted(self.context.namespaces),
                hidden=mode not in (SINGLE, MULTI),
            ),
            "approval": Field(
                "Approval",
                f"Only Manual keeps the operator on {entry.version}." if held else approval_hint,
                options=[MANUAL] if held else [AUTOMATIC, MANUAL],
            ),
            **config_fields({}, values),
        }

    def _fitting_mode(self) -> str:
        """Where the namespace is all but given, the mode that it leaves."""
        local = self.context.catalog_is_global is False
        given = [self.offer.package.catalog_namespace] if local else self.allowed
        found = self.context.groups.within(given[0]) if given else None
        if isinstance(found, list) and found:
            return min(needed_modes(given[0], list(groups.targets_of(found[0]))))
        return ""

    def notes(self, values: Mapping[str, str]) -> list[Block]:
        try:
            installation = assess(request := self.request(values), self.context)
        except BadInput as error:
            return [Card("Cannot install", [str(error)], "error")]
        # A namespace that needs a read of its own gets it when the form is sent.
        unsurveyed = request.namespace != self.context.surveyed
        if unsurveyed and any(each.check == "unread" for each in installation.findings):
            return [Card(f"{request.namespace} is checked when you press enter.", tone="unknown")]
        if refusals := installation.refusals:
            return [Card("Cannot install", refusals[:MOST_NOTES], "error")]
        made = [step.resource.kind for step in installation.creates]
        warnings = [each.message for each in installation.findings if each.level == Level.WARNING]
        more = len(warnings) - MOST_NOTES
        lines = [f"• {warning}" for warning in warnings[:MOST_NOTES]]
        lines += [f"The preview has {more} more."] * (more > 0)
        return [Card(f"Creates: {', '.join(made)}", lines, "warning" if warnings else "")]
