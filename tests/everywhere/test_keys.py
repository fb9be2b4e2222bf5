"""The page of keys is current, and no key or id means two things in one place."""

from collections import defaultdict

import pytest
from textual.binding import Binding

from kubyl_tui.app import KubylApp
from kubyl_tui.shell.live_screen import PaneScreen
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
