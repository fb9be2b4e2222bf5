"""The optional settings file: guards for each context, the theme and key bindings."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from platformdirs import user_config_path

from kubyl_kube.documents import decode_text, read_bytes
from kubyl_kube.errors import BadInput
from kubyl_kube.files import write_private

MOST_BYTES = 2**20
Mark = Literal["read_only", "prod", "reconcile"]
_TOP_LEVEL = {"theme": str, "colours": dict, "keys": dict, "context": list}
_COLOURS = "primary secondary accent success warning error foreground background surface panel"
_PER_CONTEXT = {"name": str, "server": str, "read_only": bool, "prod": bool, "reconcile": bool}
_EXPECTED = {str: "text in quotes", bool: "true or false", dict: "a table", list: "[[context]]"}


def settings_path() -> Path:
    return user_config_path("kubyl-tui") / "settings.toml"


def looks_like_production(context: str) -> bool:
    words = re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", context)
    words += re.findall("[A-Za-z]+", context)
    return any(word.lower() in ("prod", "production") for word in words)


@dataclass(frozen=True)
class Settings:
    theme: str = ""
    colours: dict[str, Any] = field(default_factory=dict)
    keys: dict[str, str] = field(default_factory=dict)
    context: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def load(cls) -> "Settings":
        """A mistake is an error: a misspelt `read_only` must not leave a cluster writable."""
        return cls._parse(_read())

    @classmethod
    def _parse(cls, text: str) -> "Settings":
        try:
            values = tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise BadInput(f"{settings_path()}: {error}") from None
        except RecursionError:
            raise BadInput(f"{settings_path()}: is nested too deeply") from None
        _check(values, _TOP_LEVEL)
        _check(values.get("keys", {}), dict.fromkeys(values.get("keys", {}), str))
        _check(values.get("colours", {}), dict.fromkeys(_COLOURS.split(), str))
        for entry in values.get("context", []):
            if not isinstance(entry, dict) or not entry.get("name"):
                raise BadInput(f"{settings_path()}: each [[context]] needs a name")
            _check(entry, _PER_CONTEXT)
        return cls(**values)

    def mark(self, mark: Mark, context: str, server: str) -> bool:
        """An entry that names the server too beats one for every context of that name."""
        for wanted in (server, ""):
            for entry in reversed(self.context):
                if _is_for(entry, context, wanted) and mark in entry:
                    return bool(entry[mark])
        return mark == "prod" and looks_like_production(context)


@contextmanager
def _editing() -> Iterator[Any]:
    """The file as a document, saved afterwards with the rest of it kept, comments included."""
    import tomlkit

    text = _read()
    Settings._parse(text)
    document = tomlkit.parse(text)
    yield document
    write_private(settings_path(), tomlkit.dumps(document).encode())


def save_theme(name: str) -> None:
    with _editing() as document:
        document["theme"] = name


def save_mark(mark: Mark, value: bool, context: str, server: str) -> None:
    import tomlkit

    with _editing() as document:
        entries = document.setdefault("context", tomlkit.aot())
        # Many kubeconfigs call their context "default", so a mark is tied to the server as well.
        if matching := [entry for entry in entries if _is_for(entry, context, server)]:
            matching[-1][mark] = value
        else:
            entries.append({"name": context, "server": server, mark: value})


def _is_for(entry: dict[str, Any], context: str, server: str) -> bool:
    return bool(entry["name"] == context and entry.get("server", "").rstrip("/") == server)


def _read() -> str:
    path = settings_path()
    try:
        path.stat()
    except FileNotFoundError:
        return ""
    except OSError:
        pass  # Reading it names the cause; guards that cannot be read must not count as absent.
    return decode_text(read_bytes(path, MOST_BYTES), str(path))


def _check(values: dict[str, Any], types: Mapping[str, type]) -> None:
    for name, value in values.items():
        if name not in types:
            known = ", ".join(types)
            raise BadInput(f"{settings_path()}: unknown setting {name!r}; expected one of {known}")
        if not isinstance(value, types[name]):
            raise BadInput(f"{settings_path()}: {name} must be {_EXPECTED[types[name]]}")
