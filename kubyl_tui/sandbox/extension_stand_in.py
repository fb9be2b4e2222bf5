"""The stand-in for operator-controller: picks each extension's bundle, and writes its status.

The bundle becomes a ClusterObjectDeployment, which the embedded reconciler rolls out and the
garbage collector removes.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from kubyl_kube.cache import Cache
from kubyl_kube.client import Client
from kubyl_kube.errors import BadInput, KubeError
from kubyl_kube.kinds import CRDS, DEPLOYMENTS
from kubyl_kube.objects import (
    Json,
    Resource,
    conditions_of,
    dig,
    format_time,
    is_deleting,
    new,
    uid_of,
)
from kubyl_tui.features.lookahead.v1.entry_checks import obstacles, provided
from kubyl_tui.olm.v1 import kinds
from kubyl_tui.olm.v1.contents import CatalogContents, ClusterCatalog
from kubyl_tui.olm.v1.extension import Extension
from kubyl_tui.olm.v1.resolution import ResolvedBundle, course, offers, resolve
from kubyl_tui.olm.v1.support import Support
from kubyl_tui.sandbox.catalog import workload
from kubyl_tui.sandbox.crds import OPEN, crd
from reconciler import api

STEP_SECONDS = 0.5
AT_REST = ("Progressing", "True", "Succeeded", "Desired state reached")
_SUPPORT = Support(True, needs_account=False, watch_namespace=True, webhooks=True)


def conditions(now: datetime, generation: int, *said: tuple[str, str, str, str]) -> list[Json]:
    common = {"observedGeneration": generation, "lastTransitionTime": format_time(now)}
    return [
        dict(zip(("type", "status", "reason", "message"), s, strict=True)) | common for s in said
    ]


def decide(
    extension: Extension, catalogs: Sequence[ClusterCatalog], now: datetime
) -> tuple[Json, Json | None]:
    """The extension's status, and its deployment if a bundle could be chosen."""
    choice, generation = _choose(extension, catalogs), dig(extension.obj, "metadata", "generation")
    if isinstance(choice, str):
        state = ("True", "Succeeded") if extension.installed else ("False", "Failed")
        said = ("Installed", *state, ""), ("Progressing", "True", "Retrying", choice)
        kept = dig(extension.obj, "status", default={})
        return kept | {"conditions": conditions(now, generation, *said)}, None
    bundle = choice.bundle
    installed = "Installed", "True", "Succeeded", f"Installed bundle {bundle.name} successfully"
    status = {
        "install": {"bundle": {"name": bundle.name, "version": bundle.version}},
        "conditions": conditions(now, generation, installed, AT_REST),
    }
    return status, _deployment(extension, choice)


def _choose(extension: Extension, catalogs: Sequence[ClusterCatalog]) -> ResolvedBundle | str:
    """The bundle that the extension ends up at, or operator-controller's error message."""
    offered = offers(extension, [each for each in catalogs if each.packages])
    assert isinstance(offered, list)
    try:
        moves, _ = course(extension, offered)
    except BadInput as error:
        return f"desired version range is invalid: {error}"
    choice = moves[-1] if moves else resolve(extension, offered, extension.installed)
    if not isinstance(choice, ResolvedBundle):
        since = f'error upgrading from currently installed version "{extension.version}": '
        matching = f' matching version "{extension.wanted}"' * bool(extension.wanted)
        package = f'no bundles found for package "{extension.package}"'
        return since * bool(extension.installed) + package + matching
    if choice.bundle.traits.required_packages:
        return (
            f'bundle "{choice.bundle.name}" has a dependency declared via property'
            ' "olm.package.required" which is currently not supported'
        )
    if refused := obstacles(extension, choice.bundle, _SUPPORT):
        return f"invalid ClusterExtension configuration: {refused[0]}"
    return choice


def workload_of(package: str, version: str) -> Json:
    return workload(package, f"registry.example.com/samples/{package}:{version}")


def crd_of(group: str, kind: str) -> Json:
    return crd(Resource(group, "v1", f"{kind.lower()}s", kind), {"v1": OPEN})


def _deployment(extension: Extension, choice: ResolvedBundle) -> Json:
    bundle, package = choice.bundle, extension.package
    spec = workload_of(package, bundle.version)
    phases = {
        "crds": [crd_of(group, kind) for group, kind in provided(bundle)],
        "deploy": [new(DEPLOYMENTS, package, extension.namespace, spec=spec)],
    }
    owner = {kinds.OWNER_KIND_LABEL: "ClusterExtension", kinds.OWNER_NAME_LABEL: extension.name}
    for obj in (obj for objects in phases.values() for obj in objects):
        obj["metadata"]["labels"] = owner
    about = {"package-name": package, "bundle-name": bundle.name, "bundle-version": bundle.version}
    template = {
        "metadata": {
            "annotations": {f"{kinds.GROUP}/{key}": value for key, value in about.items()}
        },
        "spec": {
            "phases": [
                {
                    "name": name,
                    "objects": [{"type": "InlineManifest", "inlineManifest": o} for o in of],
                }
                for name, of in phases.items()
            ],
            # The samples' CRDs exist already, because their instances are loaded first.
            "collisionProtection": "IfNoController",
        },
    }
    deployment = new(api.DEPLOYMENTS, extension.name, spec={"template": template})
    owners = [api.controller_reference(kinds.CLUSTER_EXTENSIONS, extension.obj)]
    return deployment | {"metadata": deployment["metadata"] | {"ownerReferences": owners}}


def crds_in(deployment: Json) -> list[Json]:
    phases = deployment["spec"]["template"]["spec"]["phases"]
    manifests = [entry["inlineManifest"] for phase in phases for entry in phase["objects"]]
    return [
        obj | {"metadata": {**obj["metadata"]}} for obj in manifests if obj["kind"] == CRDS.kind
    ]


async def run(client: Client) -> None:
    changed, cache = asyncio.Event(), Cache(client)
    cache.listener = lambda before, after: changed.set()
    async with asyncio.TaskGroup() as feeds:
        for query in (kinds.EXTENSIONS, kinds.CATALOGS):
            feeds.create_task(cache[query].run())
        await cache[kinds.CATALOGS].settled.wait()
        while await changed.wait():
            await asyncio.sleep(STEP_SECONDS)
            changed.clear()
            await CatalogContents.of(cache).refresh()
            for obj in cache.objects(kinds.EXTENSIONS):
                with suppress(KubeError):
                    await _reconcile(client, Extension(obj), CatalogContents.of(cache).catalogs())


async def _reconcile(client: Client, extension: Extension, catalogs: list[ClusterCatalog]) -> None:
    obj = extension.obj
    observed = [each.get("observedGeneration") for each in conditions_of(obj)]
    if is_deleting(obj) or dig(obj, "metadata", "generation") in observed:
        return
    status, deployment = decide(extension, catalogs, datetime.now(UTC))
    if deployment:
        ref = api.DEPLOYMENTS.ref_to(deployment)
        await client.patch(ref, deployment, "apply-patch+yaml", force=True)
    patch = {"metadata": {"uid": uid_of(obj)}, "status": status}
    await client.patch(kinds.CLUSTER_EXTENSIONS.ref_to(obj), patch, status=True)
