"""The optional settings file: guards for each cluster, the theme and key bindings."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal

from platformdirs import user_config_path

from kubyl_kube.documents import decode_text, read_bytes
from kubyl_kube.errors import BadInput
from kubyl_kube.files import locked, write_private
from kubyl_kube.kubeconfig import Context
from kubyl_kube.urls import endpoint, without_login

MOST_BYTES = 2**20
Mark = Literal["read_only", "prod", "reconcile"]
_TOP_LEVEL = {"theme": str, "colours": dict, "keys": dict, "context": list}
_COLOURS = "primary secondary accent success warning error foreground background surface panel"
_PER_CONTEXT = {"name": str, "server": str, "read_only": bool, "prod": bool, "reconcile": bool}
_EXPECTED = {str: "text in quotes", bool: "true or false", dict: "a table", list: "[[context]]"}


def settings_path() -> Path:
    return user_config_path("kubyl-tui") / "settings.toml"


@cache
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
            if not isinstance(entry, dict) or not (entry.get("name") or entry.get("server")):
                raise BadInput(f"{settings_path()}: each [[context]] needs a name or a server")
            if "reconcile" in entry and not entry.get("name"):
                raise BadInput(f"{settings_path()}: a [[context]] with reconcile needs a name")
            _check(entry, _PER_CONTEXT)
        return cls(**values)

    def mark(self, mark: Mark, context: str, server: str, same_server: Iterable[str] = ()) -> bool:
        """A guard on any context of a server holds for all, since `oc project` makes new ones.

        Only an entry with this context's own name and server makes an exception.
        """
        here = endpoint(server)
        entries = [entry for entry in self.context if mark in entry]
        by_name = {entry["name"]: entry[mark] for entry in entries if not entry.get("server")}
        on_server = {entry.get("name"): entry[mark] for entry in entries if _is_on(entry, here)}

        def marked(name: str) -> bool:
            guess = mark == "prod" and looks_like_production(name)
            return bool(on_server.get(name, by_name.get(name, guess)))

        # The reconciler acts with one context's rights, and must never start by surprise.
        if mark == "reconcile" or context in on_server:
            return marked(context)
        return any(on_server.values()) or any(map(marked, [context, *same_server]))

    def applies(self, mark: Mark, context: Context) -> bool:
        return self.mark(mark, context.name, context.server, context.same_server)


@contextmanager
def _editing() -> Iterator[Any]:
    """The file as a document, saved afterwards with the rest of it kept, comments included."""
    import tomlkit

    try:
        with locked(settings_path()):
            text = _read()
            Settings._parse(text)
            # tomlkit adds to the last line if that has no end, and ends its own lines with LF.
            lines = text.replace("\r\n", "\n").removesuffix("\n")
            document = tomlkit.parse(lines and f"{lines}\n")
            for entry in document.get("context", []):
                if "@" in entry.get("server", ""):
                    entry["server"] = without_login(entry["server"])
            yield document
            edited = tomlkit.dumps(document)
            if not _says(edited, document.unwrap()):
                raise BadInput(
                    f"{settings_path()}: cannot be saved without damage to its other settings."
                    " The file is unchanged; make the change in an editor."
                )
            edited = edited.replace("\n", "\r\n") if "\r\n" in text else edited
            write_private(settings_path(), edited.encode())
    except OSError as error:
        raise BadInput(f"{settings_path()}: cannot be saved: {error.strerror}") from None


def _says(text: str, values: dict[str, Any]) -> bool:
    try:
        return tomllib.loads(text) == values
    except tomllib.TOMLDecodeError:
        return False


def save_theme(name: str) -> None:
    with _editing() as document:
        document["theme"] = name


def save_mark(mark: Mark, value: bool, context: str, server: str) -> None:
    """Setting a guard ends every exception to it on that server. Lifting is for one context."""
    import tomlkit

    with _editing() as document:
        entries = document.setdefault("context", tomlkit.aot())
        on_server = [entry for entry in entries if _is_on(entry, endpoint(server))]
        if value and mark != "reconcile":
            for entry in on_server:
                if mark in entry and not entry[mark]:
                    del entry[mark]
        # Many kubeconfigs call their context "default", so a mark is tied to the server as well.
        if own := [entry for entry in on_server if entry.get("name") == context]:
            own[-1][mark] = value
        else:
            inline = isinstance(entries, tomlkit.items.Array)
            added = tomlkit.inline_table() if inline else tomlkit.table()
            added.update({"name": context, "server": without_login(server), mark: value})
            entries.append(added)


def _is_on(entry: dict[str, Any], wanted: str) -> bool:
    return bool(entry.get("server")) and endpoint(entry["server"]) == wanted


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
