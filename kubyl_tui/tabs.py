"""The tabs, by module name, so that each is imported only when it is used."""

from typing import NamedTuple


class Tab(NamedTuple):
    title: str
    subject: str
    """A module with a `SUBJECT`."""
    pane: str
    """A module with a `PANE`. Keep them apart where `get` should not have to load Textual."""
    short: str
    """Its title on a narrow screen."""
    aliases: tuple[str, ...]


def _tab(title: str, short: str, subject: str, pane: str, aliases: str = "") -> Tab:
    modules = f"kubyl_tui.{subject}", f"kubyl_tui.panes.{pane}"
    return Tab(title, *modules, short, tuple(aliases.split()))


TABS = {
    "operators": _tab("Operators", "Ops", "operators.operator_rows", "operators", "op csv"),
    "subscriptions": _tab(
        "Subscriptions", "Subs", "operators.subscription_rows", "subscriptions", "sub"
    ),
    "installplans": _tab("Install Plans", "Plans", "operators.plan_rows", "install_plans", "ip"),
    "catalogs": _tab("Catalogs", "Cats", "operators.catalog_rows", "catalogs", "catsrc"),
    "revisions": _tab("Revisions", "Revs", "revisions.subject", "revisions", "cod cos"),
    "hub": _tab("OperatorHub", "Hub", "hub.subject", "hub", "operatorhub packages"),
    "extensions": _tab("Extensions", "Ext", "extensions.subject", "extensions", "ext ce"),
    "helm": _tab("Helm", "Helm", "helm.subject", "helm", "releases"),
    "doctor": _tab("Doctor", "Doctor", "doctor.subject", "doctor", "dr"),
    "fleet": _tab("Fleet", "Fleet", "fleet.subject", "fleet"),
}
KEYS = dict(zip(TABS, "1234567890", strict=False))
"""A tab past the tenth is reached by name or with the arrows."""
