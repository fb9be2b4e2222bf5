"""What adding and editing a catalog share."""

from collections.abc import Sequence

from kubyl_tui.dialogs.forms import Field, Values
from kubyl_tui.operators.catalog_specs import ADDRESS, AVAILABILITY, CONFIG_MAP, IMAGE
from kubyl_tui.operators.queries import GLOBAL_CATALOG_NAMESPACES
from widgets.details import Card

_SOURCE_HINTS = {
    ADDRESS: "A registry that is running already, as host:port",
    CONFIG_MAP: "A ConfigMap in the same namespace",
    IMAGE: "Such as registry.example.com/team/catalog:latest",
}
_PRIORITY = Field("Priority", "The higher wins where two catalogs fit")

CLUSTER_CATALOG_FIELDS = {
    "source": Field("Image", _SOURCE_HINTS[IMAGE]),
    "poll": Field("Poll every", "Minutes; empty never looks for a newer image"),
    "priority": _PRIORITY,
    "availability": Field("Availability", options=AVAILABILITY),
}


def reach(namespace: str) -> str:
    if namespace in GLOBAL_CATALOG_NAMESPACES:
        return "Every namespace sees a catalog here"
    return "Only this namespace sees it, unless OLM makes it global"


def reach_card(namespace: str) -> Card:
    """A CatalogSource matters even where no Subscription names it."""
    effects = [
        "If it cannot be reached, nothing installs or upgrades where it is seen.",
        "Automatic Subscriptions there can take upgrades and dependencies from it.",
    ]
    return Card(reach(namespace), effects, "warning")


def source_fields(values: Values, types: Sequence[str] = (IMAGE, ADDRESS)) -> dict[str, Field]:
    kind = values["type"] or IMAGE
    return {
        "type": Field("Type", options=types),
        "source": Field("Source", _SOURCE_HINTS[kind]),
        "poll": Field("Poll every", "Such as 45m; empty never polls", hidden=kind != IMAGE),
        "priority": _PRIORITY,
        "secrets": Field("Pull secrets"),
        "title": Field("Display name"),
        "publisher": Field("Publisher"),
    }
