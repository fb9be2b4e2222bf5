"""The page of keys is current, and no key or id means two things in one place."""

import re
from collections import defaultdict

import pytest
from textual.binding import Binding

from kubyl_tui.app import KubylApp
from kubyl_tui.session_actions import SESSION_ACTIONS
from kubyl_tui.shell.actions import Action
from kubyl_tui.shell.live_screen import PaneScreen
from kubyl_tui.shell.pane import Pane
from kubyl_tui.shell.pane_view import COMMON_BINDINGS
from kubyl_tui.workspace import Workspace
from scripts import keys
from scripts.declared import actions_in, bindings_of, classes_with_keys, modules
from widgets.table import Table

# A pane may give these two a meaning of its own.
COMMON = [binding for binding in COMMON_BINDINGS if binding.key not in ("y", "enter")]
AROUND_LISTS = [*bindings_of(KubylApp), *bindings_of(Table), *COMMON]
# Escape first undoes a filter, and only then closes the screen.
CLOSING = [Binding("q", "dismiss", id="close"), *bindings_of(PaneScreen)[1:]]
PLACES = {
    **{f"tab {t}": [*own, *AROUND_LISTS, *bindings_of(Workspace)] for t, own in keys.tabs()},
    **{f"list {t}": [*own, *AROUND_LISTS, *CLOSING] for t, own in keys.drill_downs()},
    **{
        f"{each.__module__}.{each.__name__}": [*bindings_of(each), *bindings_of(KubylApp)]
        for each in classes_with_keys()
    },
}


# One meaning for each key, and the labels that it may go by. Take a free key for a new meaning.
MEANINGS = {
    "a": "Approve",
    "b": "Roll back",
    "c": "Channels, Contexts, Container, Compare, Versions",  # Choose which.
    "d": "Review, Diff, CRD diff, Diff with live",
    "e": "Edit, Override, Repositories",
    "f": "Narrow",
    "h": "History",
    "i": "Install",
    "j": "Down, Scroll down",
    "k": "Up, Scroll up",
    "l": "Log, Logs",
    "n": "New, New instance, Add",
    "o": "APIs, Resources, Address",  # Open.
    "p": "Pin",
    "q": "Close, Cancel, Back, Quit",
    "s": "Sort",
    "u": "Upgrade, Upgrade to here, Update",
    "v": "Values, Reveal",
    "y": "YAML, Manifest",
    "g": "Top, First row",
    "G": "Bottom, Last row",
    "E": "Edit, Edit YAML, Edit outside",
    "R": "Reload, Review again, Read again",
    "ctrl+d": "Delete, Remove, Uninstall, Clear override",
}
# Inside a viewer or a question, the keys of less, k9s and y/n prompts hold.
BORROWED = {
    *("confirm.yes", "confirm.cancel", "view.next_match", "view.previous_match", "sandbox"),
    *("logs.follow", "logs.previous", "diff.split", "diff.more_context"),
}
EVERY_BINDING = [binding for own in PLACES.values() for binding in own]


def second_meanings(bindings):
    labels = defaultdict(set)
    for binding in bindings:
        for key in binding.key.split(",") if binding.id not in BORROWED else ():
            if re.fullmatch(r"(ctrl\+)?[A-Za-z]", key):
                labels[key].add(binding.description or "Close")
    allowed = {key: set(names.split(", ")) for key, names in MEANINGS.items()}
    return {k: found for k, found in labels.items() if not found <= allowed.get(k, {min(found)})}


def test_a_key_means_one_thing_everywhere():
    assert second_meanings(EVERY_BINDING) == {}


@pytest.mark.parametrize(("key", "label"), [("w", "Wrap"), ("r", "Resources"), ("a", "Add")])
def test_a_second_meaning_is_found(key, label):
    assert list(second_meanings([*EVERY_BINDING, Binding(key, "new", label, id="new")])) == [key]


def test_an_action_that_can_lapse_says_why():
    panes = [v for module in modules() for v in vars(module).values() if isinstance(v, Pane)]
    always = Action.__dataclass_fields__["when"].default
    actions = [*SESSION_ACTIONS, *(action for pane in panes for action in pane.actions)]
    assert [each.id for each in actions if each.when is not always and not each.unless] == []


def clashes(bindings):
    meanings = defaultdict(set)
    for binding in bindings:
        for name in (*(f"key {key}" for key in binding.key.split(",")), f"id {binding.id}"):
            meanings[name].add(binding.action)
    return [name for name, actions in meanings.items() if len(actions) > 1]


def test_the_page_is_current():
    assert keys.PAGE.read_text("utf-8") == keys.page(), "run: make keys"


def test_no_key_or_id_has_two_meanings_on_one_screen():
    assert {place: found for place, own in PLACES.items() if (found := clashes(own))} == {}


@pytest.mark.parametrize(
    ("key", "id", "clash"),
    [("R", "new", "key R"), ("a", "new", "key a"), ("x", "reload", "id reload")],
)
def test_a_clash_is_found(key, id, clash):
    assert clashes([*PLACES["tab Operators"], Binding(key, "new", id=id)]) == [clash]


def test_every_key_can_be_remapped():
    assert [b for own in PLACES.values() for b in own if not b.id] == []


def test_an_id_writes_everywhere_or_nowhere():
    actions = [action for module in modules() for action in actions_in(module)]
    assert {a.id for a in actions if a.writes} & {a.id for a in actions if not a.writes} == set()
