"""The tabs, by module name, so that each is imported only when it is used."""

from typing import NamedTuple


class Tab(NamedTuple):
    title: str
    subject: str
    """A module with a `SUBJECT`."""
    pane: str
    """A module with a `PANE`."""
    aliases: tuple[str, ...]


def _tab(title: str, subject: str, pane: str, *aliases: str) -> Tab:
    return Tab(title, f"kubyl_tui.{subject}", f"kubyl_tui.panes.{pane}", aliases)


TABS = {
    "operators": _tab("Operators", "operators.operator_rows", "operators", "op", "csv"),
    "subscriptions": _tab("Subscriptions", "operators.subscription_rows", "subscriptions", "sub"),
    "installplans": _tab("Install Plans", "operators.plan_rows", "install_plans", "ip"),
    "catalogs": _tab("Catalogs", "operators.catalog_rows", "catalogs", "catsrc"),
    "revisions": _tab("Revisions", "revisions.subject", "revisions", "cod", "cos"),
}
