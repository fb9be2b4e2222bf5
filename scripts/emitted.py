"""The check ids that the source can emit, found by tracing each `check` argument to its text."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path

PRODUCT = Path(__file__).parents[1] / "kubyl_tui"
ANY = "*"
"""Stands for an id, or a part of one, that cannot be traced."""
_Function = ast.FunctionDef | ast.AsyncFunctionDef
_Definition = _Function | ast.ClassDef


def product_files() -> dict[str, str]:
    paths = PRODUCT.rglob("*.py")
    return {path.relative_to(PRODUCT).as_posix(): path.read_text("utf-8") for path in paths}


def _parameters(defined: _Definition) -> list[str]:
    if isinstance(defined, ast.ClassDef):
        return [ast.unparse(n.target) for n in defined.body if isinstance(n, ast.AnnAssign)]
    return [each.arg for each in defined.args.args if each.arg not in ("self", "cls")]


class Tracer:
    """Looks a name up in its whole module. A parameter that passes an id on is named `check`."""

    def __init__(self, files: Mapping[str, str]) -> None:
        self._nodes = {file: list(ast.walk(ast.parse(text))) for file, text in files.items()}
        self._defined: dict[str, list[tuple[str, _Definition]]] = defaultdict(list)
        self._imported: dict[tuple[str, str], str] = {}
        for file, nodes in self._nodes.items():
            for node in nodes:
                if isinstance(node, _Definition):
                    self._defined[node.name].append((file, node))
                elif isinstance(node, ast.ImportFrom):
                    home = "/".join(str(node.module).split(".")[1:]) + ".py"
                    self._imported |= {(file, each.name): home for each in node.names}

    def ids_in(self, file: str) -> set[str]:
        calls = (node for node in self._nodes[file] if isinstance(node, ast.Call))
        given = (argument for call in calls for argument in self._checks_of(call, file))
        return {text for argument in given for text in self._texts(argument, file)}

    def _home(self, name: str, file: str) -> str:
        return self._imported.get((file, name), file)

    def _callees(self, call: ast.Call, file: str) -> list[tuple[str, _Definition]]:
        if isinstance(call.func, ast.Name):
            home = self._home(call.func.id, file)
            return [each for each in self._defined[call.func.id] if each[0] == home]
        # A method's class is not known, so every definition of that name counts.
        return self._defined[getattr(call.func, "attr", "")]

    def _checks_of(self, call: ast.Call, file: str) -> Iterator[ast.expr]:
        yield from (each.value for each in call.keywords if each.arg == "check")
        lists = (_parameters(defined) for _, defined in self._callees(call, file))
        for place in {names.index("check") for names in lists if "check" in names}:
            if place < len(call.args):
                yield call.args[place]

    def _texts(self, node: ast.expr, file: str, at: int | None = None) -> Iterator[str]:
        """What `node` can be or, with `at`, what the tuples in it can hold at that place."""
        match node:
            case ast.Constant(value=str(text)):
                yield text
            case ast.JoinedStr(values=parts):
                choices = (set(self._texts(part, file)) or {ANY} for part in parts)
                yield from map("".join, product(*choices))
            case ast.FormattedValue(value=inner) | ast.ListComp(elt=inner):
                yield from self._texts(inner, file, at)
            case ast.Starred(value=inner):
                yield from self._texts(inner, file, 0)
            case ast.IfExp(body=first, orelse=second):
                yield from (*self._texts(first, file, at), *self._texts(second, file, at))
            case ast.Tuple(elts=items) if at is not None:
                nested = all(isinstance(item, ast.Tuple) for item in items)
                for item in items if nested else items[at : at + 1]:
                    yield from self._texts(item, file, at if nested else None)
            case ast.Call(func=ast.Attribute(value=mapping, attr="items")) if at == 0:
                yield from self._texts(mapping, file, at)
            case ast.Dict(keys=keys) if at == 0:
                yield from (text for key in filter(None, keys) for text in self._texts(key, file))
            case ast.Call(func=ast.Name(id="partial")):
                pass  # A dialog's `check` is a function, not an id.
            case ast.Call() if at is not None:
                yield from self._results(node, file, at)
            case ast.Name(id=name):
                yield from self._bound_to(name, self._home(name, file), at)
            case ast.Attribute(attr="check"):
                pass  # It is counted where its object is made.
            case ast.Attribute(attr="cause") | ast.Attribute(value=ast.Name(id="Cause")):
                yield from self._causes(file)
            case _:
                yield ANY

    def _results(self, call: ast.Call, file: str, at: int) -> Iterator[str]:
        callees = self._callees(call, file)
        yield from () if callees else [ANY]
        for home, defined in callees:
            for node in ast.walk(defined):
                if isinstance(node, ast.Return | ast.Yield | ast.YieldFrom) and node.value:
                    yield from self._texts(node.value, home, at)

    def _bound_to(self, name: str, file: str, at: int | None) -> Iterator[str]:
        found = name == "check"  # A parameter of this name is counted at each call.
        for node in self._nodes[file]:
            match node:
                case (
                    ast.Assign(targets=[target], value=value)
                    | ast.AnnAssign(target=target, value=ast.expr() as value)
                    | ast.AugAssign(target=target, value=value)
                    | ast.For(target=target, iter=value)
                    | ast.comprehension(target=target, iter=value)
                ):
                    names = [getattr(each, "id", "") for each in getattr(target, "elts", [target])]
                    if name in names:
                        found = True
                        yield from self._texts(value, file, names.index(name) if names[1:] else at)
        yield from () if found else [ANY]

    def _causes(self, file: str) -> Iterator[str]:
        """The values of the enumeration of causes that the module imports."""
        for user, name in self._imported:
            if user == file and name.endswith("Cause"):
                for home, enumeration in self._defined[name]:
                    for member in enumeration.body:
                        if isinstance(member, ast.Assign):
                            yield from self._texts(member.value, home)
