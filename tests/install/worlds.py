"""Clusters for the install and uninstall tests: recordings, samples, and changes to them."""

from copy import deepcopy
from functools import cache

from kubyl_kube.dump import Dump
from kubyl_kube.errors import Forbidden, NotFound, NotInDump
from kubyl_kube.kinds import CRDS, address_of
from kubyl_kube.objects import group_kind, name_of, namespace_of, new
from kubyl_kube.source import Discovery
from kubyl_tui.features.install.footprint import read_footprint
from kubyl_tui.features.install.installation import assess
from kubyl_tui.features.install.offer import OfferedPackage, survey
from kubyl_tui.features.install.request import request_from
from kubyl_tui.olm import kinds
from kubyl_tui.olm.join import Inventory, join
from kubyl_tui.sandbox.samples import sample_objects
from tests.support import builders
from tests.support.screens import NOW
from tests.support.shared import objects_at, real_manifests, recording


class Whole(Dump):
    """A dump that is the whole cluster. `forbidden` has (plural, namespace); "" is a wide list."""

    def __init__(self, objects, forbidden=()):
        super().__init__(objects, version="v1.34.3")
        self.forbidden = forbidden

    async def discover(self):
        kinds = {group_kind(obj): obj for obj in self.objects()}
        served = {(r.group, r.kind): r for r in map(address_of, of_kind(self.objects(), CRDS.kind))}
        known = {key: await self.resolve(obj["apiVersion"], key[1]) for key, obj in kinds.items()}
        return Discovery(list((known | served).values()), {})

    def _permit(self, resource, namespace):
        if {(resource.plural, namespace), (resource.plural, "*")} & set(self.forbidden):
            raise Forbidden(403, "Forbidden", f"{resource} is forbidden")

    async def pages(self, resource, namespace="", **selectors):
        self._permit(resource, namespace)
        try:
            async for page in super().pages(resource, namespace, **selectors):
                yield page
        except NotInDump:
            yield []

    async def get(self, ref):
        self._permit(ref.resource, ref.namespace)
        try:
            return await super().get(ref)
        except NotInDump:
            raise NotFound(404, "NotFound", f"{ref} not found") from None


@cache
def _recorded(name):
    return objects_at(recording(name))


def recorded(name):
    return deepcopy(_recorded(name))


@cache
def _samples():
    return sample_objects(NOW)


def samples(only=()):
    return deepcopy([obj for obj in _samples() if not only or obj["kind"] in only])


def sample_manifest(package):
    return deepcopy(one(_samples(), "PackageManifest", package))


def real_manifest(package, catalog):
    found = (m for m in real_manifests() if m["status"]["catalogSource"] == catalog)
    return deepcopy(next(m for m in found if name_of(m) == package))


def of_kind(objects, kind):
    return [obj for obj in objects if obj["kind"] == kind]


def one(objects, kind, name="", namespace=""):
    found = (obj for obj in of_kind(objects, kind) if name in ("", name_of(obj)))
    return next(obj for obj in found if namespace in ("", namespace_of(obj)))


def manifest_for(csv, package, catalog="demo-catalog", namespace="olm"):
    """What a package server would say of a recorded CSV, as a CRD stores it."""
    described = {k: v for k, v in csv["spec"].items() if k not in ("install", "replaces")}
    channel = {"name": "stable", "currentCSV": name_of(csv), "currentCSVDesc": described}
    status = {"catalogSource": catalog, "catalogSourceNamespace": namespace}
    status |= {"packageName": package, "defaultChannel": "stable", "channels": [channel]}
    manifest = new(kinds.PACKAGE_MANIFESTS, package, namespace, status=status)
    manifest["metadata"]["labels"] = {"catalog": catalog, "catalog-namespace": namespace}
    return manifest


def offer_of(manifest):
    return OfferedPackage.of(
        manifest | {"metadata": manifest["metadata"] | {"resourceVersion": "1"}}
    )


def group(namespace, *targets, name="", **spec):
    return builders.operator_group(namespace, *targets, name=name, **spec)


async def assessed(objects, manifest, forbidden=(), **values):
    source, offer = Whole(objects, forbidden), offer_of(manifest)
    context = await survey(source, offer, values.get("namespace") or "default")
    return assess(request_from(offer, values, context), context)


def operator_in(objects, package, namespace="", *, subscribed=None):
    listed = (of_kind(objects, kind.kind) for kind in (kinds.SUBSCRIPTIONS, kinds.CSVS))
    return next(
        op
        for op in join(Inventory(*listed, of_kind(objects, "InstallPlan")))
        if op.package == package and namespace in ("", op.namespace)
        if subscribed in (None, bool(op.subscription))
    )


async def footprint_in(objects, package, namespace="", forbidden=(), **which):
    op = operator_in(objects, package, namespace, **which)
    known = [op.csv, op.newest_csv]
    source = Whole(objects, forbidden)
    return await read_footprint(source, package, op.namespace, name_of(op.subscription), known)


def installed_again(csv, namespace, targets):
    """The same CSV, as a second install would have it."""
    other = deepcopy(csv)
    other["metadata"] |= {"namespace": namespace, "uid": f"again-{namespace}"}
    other["metadata"]["annotations"] |= {
        "olm.operatorNamespace": namespace,
        "olm.targetNamespaces": targets,
    }
    return other
