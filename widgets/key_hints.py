"""The keys of a dialog, on a line inside its frame."""

from collections.abc import Mapping

from textual.content import Content


def key_hints(keys: Mapping[str, str]) -> Content:
    hints = (Content.assemble((key, "bold $text-accent"), f" {does}") for key, does in keys.items())
    return Content("  ").join(hints)
