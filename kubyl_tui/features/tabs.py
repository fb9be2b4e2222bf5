"""The tabs, by module name, so that each is imported only when it is used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:  # Parsing the command line reads the tabs, and must not load asyncio.
    from kubyl_tui.shell.subjects import Subject


class Tab(NamedTuple):
    title: str
    subject: str
    """A module with a `SUBJECT`."""
    pane: str
    """A module with a `PANE`. Keep them apart where `get` should not have to load Textual."""
    short: str
    """Its title on a narrow screen."""
    aliases: tuple[str, ...]


def _tab(title: str, short: str, feature: str, aliases: str = "", part: str = "") -> Tab:
    """`part` names both modules of a feature's further tab."""
    home = f"kubyl_tui.features.{feature}"
    modules = f"{home}.{part or 'subject'}", f"{home}.ui.{part or 'pane'}"
    return Tab(title, *modules, short, tuple(aliases.split()))


TABS = {
    "operators": _tab("Operators", "Ops", "operators", "op csv"),
    "subscriptions": _tab("Subscriptions", "Subs", "operators", "sub", "subscriptions"),
    "installplans": _tab("Install Plans", "Plans", "operators", "ip", "install_plans"),
    "catalogs": _tab("Catalogs", "Cats", "catalogs", "catsrc"),
    "revisions": _tab("Revisions", "Revs", "revisions", "cod cos"),
    "hub": _tab("OperatorHub", "Hub", "hub", "operatorhub packages"),
    "extensions": _tab("Extensions", "Ext", "extensions", "ext ce"),
    "helm": _tab("Helm", "Helm", "helm", "releases"),
    "doctor": _tab("Doctor", "Doctor", "doctor", "dr"),
    "fleet": _tab("Fleet", "Fleet", "fleet"),
}
_V0, _V1 = {"olm-v0"}, {"olm-v1"}
INSTALLERS = {
    **dict.fromkeys(("operators", "subscriptions", "installplans", "hub"), _V0),
    "catalogs": _V0 | _V1,
    "revisions": _V1 | {"cods"},
    "extensions": _V1,
}
"""A cluster that has none of a tab's installers has no use for the tab."""
KEYS = dict(zip(TABS, "1234567890", strict=False))
"""A tab past the tenth is reached by name or with the arrows."""


def subject_named(name: str) -> "Subject[Any]":
    subject: Subject[Any] = import_module(TABS[name].subject).SUBJECT
    return subject
