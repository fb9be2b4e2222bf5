"""Counts the steps of a backtracking search, which `re` does not tell, so no test needs a clock."""

import re
from functools import cache
from re import _compiler, _parser


class CountedPattern:
    """Answers as `pattern` does, and adds to `steps` what each answer takes."""

    def __init__(self, pattern):
        self.pattern, self.steps = pattern, 0
        self._tree = _parser.parse(pattern.pattern, pattern.flags)

    def search(self, text, position=0):
        found = self.pattern.search(text, position)
        starts = range(position, len(text) + 1)
        ways = ((at, end) for at in starts for end, _ in self._from(text, at))
        assert next(ways, None) == (found and found.span()), "the model differs from re"
        return found

    def fullmatch(self, text):
        found = self.pattern.fullmatch(text)
        assert any(end == len(text) for end, _ in self._from(text, 0)) == bool(found)
        return found

    def finditer(self, text):
        position = 0
        while found := self.search(text, position):
            yield found
            position = found.end()

    def findall(self, text):
        return [found[0] for found in self.finditer(text)]

    def _from(self, text, at):
        return self._all(list(self._tree), text, at, {}, self.pattern.flags)

    def _all(self, nodes, text, at, groups, flags):
        """Each way to match `nodes` from `at`, in the order that `re` tries: its end and groups."""
        if not nodes:
            yield at, groups
            return
        for end, later in self._one(*nodes[0], text, at, groups, flags):
            yield from self._all(nodes[1:], text, end, later, flags)

    def _one(self, operation, argument, text, at, groups, flags):
        self.steps += 1
        match operation.name, argument:
            case "BRANCH", (_, choices):
                for choice in choices:
                    yield from self._all(list(choice), text, at, groups, flags)
            case "SUBPATTERN", (number, added, _, inner):
                for end, later in self._all(list(inner), text, at, groups, flags | added):
                    yield end, later | {number: text[at:end]}
            case "MAX_REPEAT", (least, most, inner):
                stack = [(at, groups, self._all(list(inner), text, at, groups, flags))]
                while stack:
                    if len(stack) <= most and (way := next(stack[-1][2], None)):
                        stack.append((*way, self._all(list(inner), text, *way, flags)))
                    elif (done := stack.pop()) and len(stack) >= least:
                        yield done[:2]
            case ((("ASSERT" | "ASSERT_NOT") as name), (direction, inner)):
                start = at - inner.getwidth()[0] if direction < 0 else at
                ways = self._all(list(inner), text, start, groups, flags)
                way = next(ways, None) if start >= 0 else None
                if bool(way) == (name == "ASSERT"):
                    yield at, way[1] if way else groups
            case "GROUPREF", number:
                if text.startswith(groups[number], at):
                    yield at + len(groups[number]), groups
            case name, _:
                assert name in ("LITERAL", "NOT_LITERAL", "IN", "ANY", "AT"), f"cannot count {name}"
                leaf = _leaf(operation, tuple(argument) if name == "IN" else argument, flags)
                if found := leaf.match(text, at):
                    yield found.end(), groups


@cache
def _leaf(operation, argument, flags):
    return _compiler.compile(_parser.SubPattern(_parser.State(), [(operation, argument)]), flags)


def counting(module, monkeypatch):
    """Has each of the module's patterns counted, and gives a function for the steps so far."""
    patterns = {name: each for name, each in vars(module).items() if isinstance(each, re.Pattern)}
    counted = {name: CountedPattern(each) for name, each in patterns.items()}
    for name, each in counted.items():
        monkeypatch.setattr(module, name, each)
    return lambda: sum(each.steps for each in counted.values())
