"""Every action and key binding that the source declares."""

import ast
import inspect
import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pkgutil import walk_packages
from types import ModuleType
from typing import Any

from textual.binding import Binding

import kubyl_tui
import widgets
from kubyl_tui.shell.actions import Action
from kubyl_tui.shell.pane import Pane


@cache
def modules() -> list[ModuleType]:
    packages = (kubyl_tui, widgets)
    names = [each.name for p in packages for each in walk_packages(p.__path__, f"{p.__name__}.")]
    return [import_module(name) for name in names if not name.endswith("__main__")]


@cache
def _calls(module: ModuleType) -> list[dict[str, ast.expr]]:
    """The arguments, by name, of each `Action(...)` in the source, and each variant of one."""
    source = inspect.getsource(module)
    nodes = list(ast.walk(ast.parse(source))) if "Action" in source else []
    named = {ast.unparse(n.targets[0]): n.value for n in nodes if isinstance(n, ast.Assign)}

    def arguments(call: ast.AST | None) -> dict[str, ast.expr]:
        if not isinstance(call, ast.Call):
            return {}
        function, keywords = ast.unparse(call.func), {str(k.arg): k.value for k in call.keywords}
        if re.fullmatch(r"Action(\[.*\])?", function):
            return dict(zip(Action.__dataclass_fields__, call.args, strict=False)) | keywords
        if function == "replace" and (first := arguments(named.get(ast.unparse(call.args[0])))):
            return first | keywords
        return {}

    return list(filter(None, map(arguments, nodes)))


def id_patterns() -> Iterator[str]:
    """One for each place that makes an action. A part of the id that is computed matches all."""
    for module in modules():
        for call in _calls(module):
            parts = getattr(call["id"], "values", [call["id"]])
            yield "".join(
                re.escape(str(part.value)) if isinstance(part, ast.Constant) else ".+"
                for part in parts
            )


def actions_of(pane: Pane[Any]) -> list[Action[Any]]:
    return [*pane.actions, *pane.tab_actions]


def actions_in(module: ModuleType) -> list[Action[Any]]:
    """Those of its own panes. One made for a row is read from the source, and cannot run."""
    source = inspect.getsource(module)
    found = {
        action.id: action
        for name, pane in vars(module).items()
        if isinstance(pane, Pane) and re.search(rf"^{name}\b", source, re.MULTILINE)
        for action in actions_of(pane)
    }
    for call in _calls(module):
        given = {name: at.value for name, at in call.items() if isinstance(at, ast.Constant)}
        if "id" in given and given["id"] not in found:
            arguments: dict[str, Any] = {"run": None, **given}
            found[arguments["id"]] = Action(**arguments)
    return list(found.values())


@cache
def writing_ids() -> set[str]:
    actions = (action for module in modules() for action in actions_in(module))
    return {action.id for action in actions if action.writes} | {"graph.upgrade"}


def classes_with_keys() -> list[type]:
    return [
        found
        for module in modules()
        for found in vars(module).values()
        if isinstance(found, type) and found.__module__ == module.__name__ and bindings_of(found)
    ]


def bindings_of(widget: type, *, inherited: bool = False) -> list[Binding]:
    """Textual's own are left out."""
    owners = widget.__mro__ if inherited else [widget]
    ours = [owner for owner in owners if not owner.__module__.startswith("textual")]
    return [binding for owner in ours for binding in vars(owner).get("BINDINGS", ())]
