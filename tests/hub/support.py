"""Invented packages, and the hub's rows for any objects."""

from kubyl_kube.dump import Dump
from kubyl_kube.objects import new
from kubyl_tui.features.hub.subject import SUBJECT
from kubyl_tui.olm import kinds
from kubyl_tui.shell.session import Session


def manifest(name, catalog="olm/main", *, title="", provider="", keywords=(), **annotations):
    namespace, source = catalog.split("/")
    head = {"displayName": title, "version": "1.0.0", "provider": {"name": provider}}
    head |= {"keywords": list(keywords), "annotations": annotations}
    status = {"catalogSource": source, "catalogSourceNamespace": namespace}
    status["defaultChannel"] = "stable"
    status["channels"] = [{"name": "stable", "currentCSV": f"{name}.v1", "currentCSVDesc": head}]
    return new(kinds.PACKAGE_MANIFESTS, name, namespace, status=status)


def source(name, namespace="olm", state="READY", **spec):
    status = {"connectionState": {"lastObservedState": state}}
    spec = {"sourceType": "grpc", "image": f"registry.example.com/{name}:1"} | spec
    return new(kinds.CATALOG_SOURCES, name, namespace, spec=spec, status=status)


async def read(objects, subject=SUBJECT, namespace=""):
    cache = Session(Dump(objects), "sample", namespace, locked=True).new_cache()
    await subject.load(cache)
    return cache


async def rows_of(objects, subject=SUBJECT, namespace=""):
    return subject.rows(await read(objects, subject, namespace))


def names(rows):
    return [row.package.name for row in rows]


async def type_in(pilot, **values):
    """Replaces the text of form fields, which are named in the form's order."""
    for name, value in values.items():
        for _ in range(12):
            if pilot.app.focused.id != name:
                await pilot.press("tab")
        assert pilot.app.focused.id == name
        await pilot.press("end", "ctrl+u")
        pilot.app.focused.insert_text_at_cursor(value)
    await pilot.pause()
