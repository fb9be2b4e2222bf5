"""Writes docs/keys.md from the declared actions and bindings: `make keys`."""

import re
from pathlib import Path
from typing import NamedTuple

from textual.binding import Binding
from textual.keys import format_key

from kubyl_tui.app import KubylApp
from kubyl_tui.features.tabs import TABS
from kubyl_tui.session_actions import SESSION_ACTIONS
from kubyl_tui.shell.pane_view import COMMON_BINDINGS, binding_for
from kubyl_tui.workspace import Workspace
from scripts.declared import (
    actions_in,
    actions_of,
    bindings_of,
    classes_with_keys,
    modules,
    writing_ids,
)

PAGE = Path(__file__).parents[1] / "docs" / "keys.md"
EVERYWHERE, EVERY_LIST = "Every tab", "Every list"
_INTRODUCTION = """\
# Keys

`?` shows the keys that apply where you are. Remap one by its id in the [settings](settings.md).
A key marked ✎ can lead to a write to the cluster: it shows a summary first, and read-only mode
hides it. `escape` closes any screen (`close`) or dialog (`form.cancel`), and `q` closes most.
`make keys` writes this page.
"""
_CLOSING = {"close", "form.cancel"}
_SPELLED = {"enter", "escape", "tab", "space", "pageup", "pagedown"}


class Group(NamedTuple):
    title: str
    bindings: list[Binding]


def _place(module: str) -> list[str]:
    """The words that say where in the product a module is."""
    parts = [part for part in module.split(".")[2:] if part not in ("ui", "pane")]
    return [part.replace("_", " ") for part in parts]


def _title(words: list[str]) -> str:
    return ": ".join(dict.fromkeys(words)).capitalize()


def _class_title(widget: type) -> str:
    name = re.sub("(?<=.)(Screen|Dialog)$", "", widget.__name__)
    words = " ".join(re.findall("[A-Z][a-z]*", name)).lower()
    return _title([*_place(widget.__module__)[:-1], words])


def tabs() -> list[Group]:
    by_name = {module.__name__: module for module in modules()}
    return [
        Group(tab.title, list(map(binding_for, actions_of(by_name[tab.pane].PANE))))
        for tab in TABS.values()
    ]


def drill_downs() -> list[Group]:
    listed = {binding.id for group in tabs() for binding in group.bindings}
    return [
        Group(_title(_place(module.__name__)), list(map(binding_for, actions)))
        for module in modules()
        if ".ui." in module.__name__
        and (actions := [action for action in actions_in(module) if action.id not in listed])
    ]


def screens() -> list[Group]:
    others = (each for each in classes_with_keys() if each not in (KubylApp, Workspace))
    return sorted(Group(_class_title(each), bindings_of(each)) for each in others)


def _keys(binding: Binding) -> str:
    keys = (key if key in _SPELLED else format_key(key) for key in binding.key.split(","))
    return " ".join(f"`{key}`" for key in keys).replace("|", r"\|")


def _entry(binding: Binding, *, explained: bool = False) -> str:
    writes = binding.id in writing_ids() | {each.id for each in SESSION_ACTIONS if each.writes}
    mark = "✎ " if writes else ""
    more = f": {binding.tooltip}" if explained and binding.tooltip else ""
    return f"{_keys(binding)} {mark}{binding.description} (`{binding.id}`){more}"


def _in_full(heading: str, groups: list[Group]) -> list[str]:
    """A key that several tabs share is explained on the first."""
    lines, first_on = [f"## {heading}", ""], dict[str, str]()
    for title, bindings in groups:
        shared: dict[str, list[str]] = {}
        lines += [f"### {title}", ""]
        for binding in bindings:
            entry = _entry(binding, explained=True)
            if (home := first_on.setdefault(entry, title)) == title:
                lines.append(f"- {entry}")
            else:
                shared.setdefault(home, []).append(_keys(binding))
        lines += [*(f"- As on {home}: {' '.join(keys)}" for home, keys in shared.items()), ""]
    return lines


def _brief(heading: str, groups: list[Group]) -> list[str]:
    lines = [f"## {heading}", ""]
    for title, bindings in groups:
        if entries := [_entry(each) for each in bindings if each.id not in _CLOSING]:
            lines.append(f"- **{title}:** {', '.join(entries)}")
    return [*lines, ""]


def page() -> str:
    general = [
        Group(EVERYWHERE, [*bindings_of(KubylApp), *bindings_of(Workspace)]),
        Group(EVERY_LIST, COMMON_BINDINGS),
    ]
    lines = _in_full("Tabs", [*general, *tabs()])
    lines += _brief("Lists that a row opens", drill_downs())
    lines += _brief("Screens, dialogs and their parts", screens())
    return "\n".join([_INTRODUCTION, *lines])


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
