"""An operator that is installed, and a catalog with the versions that follow it."""

from kubyl_kube.dump import Dump
from kubyl_kube.kinds import NAMESPACES
from kubyl_tui.features.lookahead.reviewing import PathRequest, look_ahead
from kubyl_tui.olm.content.reader import CatalogReader
from tests.extensions.builders import as_lines
from tests.extensions.builders import bundle as entry
from tests.lookahead.graphs import package
from tests.support import builders

NOW = "2027-01-01T00:00:00Z"


class WholeDump(Dump):
    """Stands for a cluster that has nothing else."""

    is_foreign_dump = False

    def is_complete(self, resource, namespace=""):
        return True

    def _held(self, group, kind):
        return self._kinds.get((group, kind), {})


def identity(files):
    return files[0]["metadata"]["name"].partition(".v")[::2]


def apis(files):
    return [
        (
            "olm.gvk",
            {"group": spec["group"], "kind": spec["names"]["kind"], "version": each["name"]},
        )
        for spec in (file["spec"] for file in files if file["kind"] == "CustomResourceDefinition")
        for each in spec["versions"]
    ]


def records(*bundles, unread=(), properties=(), images=()):
    """One chain of `replaces`. Each bundle's objects are embedded, unless it has an image."""
    name, images = identity(bundles[0])[0], dict(images)
    versions = [identity(files)[1] for files in bundles]
    listed = package(name, stable="; ".join(versions))[:2]
    for version, files in zip(versions, bundles, strict=True):
        objects = () if version in (*unread, *images) else files
        own = [*apis(files), *dict(properties).get(version, ())]
        listed.append(entry(version, *own, package=name, objects=objects))
        listed[-1]["image"] = images.get(version, "")
    return listed


def saved(folder, listed):
    (folder / "catalog.json").write_bytes(as_lines(listed))
    return folder / "catalog.json"


def installed(files, namespace="works", **spec):
    (name, version), (csv, *others) = identity(files), files
    home = {
        "metadata": csv["metadata"] | {"namespace": namespace},
        "status": {"phase": "Succeeded"},
    }
    spec = {"channel": "stable", "installPlanApproval": "Manual"} | spec
    return [
        builders.object_of(NAMESPACES, namespace),
        builders.operator_group(namespace),
        builders.subscription(name, version, namespace, status={"lastUpdated": NOW}, **spec),
        csv | home,
        *(obj for obj in others if obj["kind"] == "CustomResourceDefinition"),
    ]


async def ahead(source, catalog, to="head", name="kiln", namespace="", channel=""):
    source = WholeDump(source, version="v1.34.0") if isinstance(source, list) else source
    reader = CatalogReader(source)
    request = PathRequest(name, to, channel, catalog and await reader.catalog_at(catalog))
    return await look_ahead(source, reader, request, namespace)


def alarms(review):
    """By hop, the checks that found more than a note."""
    return {
        each.hop.bundle.name: {f.check for f in each.review.findings if f.level != "info"}
        for each in review.hops
    }


def said(review, check):
    return [f"{f.subject}: {f.message}" for f in review.review.findings if f.check == check]
