"""The stand-in for OLM's resolver: the CSV that each Subscription should get next."""

from kubyl_kube.objects import Json, name_of, namespace_of, text_at
from kubyl_tui.olm import csvs
from kubyl_tui.olm.kinds import CSVS, PACKAGE_MANIFESTS
from kubyl_tui.olm.packages.package import followed_channel
from kubyl_tui.sandbox import catalog
from kubyl_tui.sandbox.world import World


class Unsatisfiable(Exception):
    """In OLM's words, why the namespace cannot be resolved."""


def next_csv(world: World, subscription: Json) -> str:
    """Empty when there is nothing to install now."""
    namespace, offered = namespace_of(subscription), _channel(world, subscription)
    if installed := text_at(subscription, "status", "installedCSV"):
        settled = csvs.phase_of(world.get(CSVS, installed, namespace)) == "Succeeded"
        successors = (n for n in offered if csvs.replaces(world.releases[n].csv) == installed)
        return next(successors, "") if settled else ""
    package = text_at(subscription, "spec", "name")
    for csv in world.all(CSVS.kind, namespace):
        if csvs.package_of(csv) == package:
            raise Unsatisfiable(
                f"clusterserviceversion {name_of(csv)} exists and is not referenced by a"
                f" subscription, subscription {name_of(subscription)} exists"
            )
    start = text_at(subscription, "spec", "startingCSV") or offered[0]
    if start not in offered:
        channel = text_at(subscription, "spec", "channel")
        where = f"with name {start} in channel {channel} of package {package} in the catalog"
        raise _none_found(where, subscription)
    return start


def _channel(world: World, subscription: Json) -> list[str]:
    """The CSVs of the Subscription's channel, the head first."""
    package, source, home = (
        text_at(subscription, "spec", field) for field in ("name", "source", "sourceNamespace")
    )
    unpacked = [name for name, release in world.releases.items() if release.package == package]
    manifests = world.all(PACKAGE_MANIFESTS.kind)
    if unpacked and not manifests:  # With no package list, the bundles are the one channel.
        replaced = {csvs.replaces(world.releases[name].csv) for name in unpacked}
        return sorted(unpacked, key=lambda name: (name not in replaced, name), reverse=True)
    visible = home in (catalog.NAMESPACE, namespace_of(subscription))
    served = [
        manifest
        for manifest in manifests
        if (namespace_of(manifest), text_at(manifest, "status", "catalogSource")) == (home, source)
    ]
    if manifests and not (visible and served):
        raise _none_found(f"from catalog {source} in namespace {home}", subscription)
    manifest = next((manifest for manifest in served if name_of(manifest) == package), None)
    if not (manifest and unpacked):
        raise _none_found(f"in package {package} in the catalog", subscription)
    if channel := followed_channel(manifest, subscription):
        names = [channel.head_name, *(entry.name for entry in channel.entries)]
        if found := [name for name in names if name in unpacked]:
            return found
    name = channel.name if channel else text_at(subscription, "spec", "channel")
    raise _none_found(f"in channel {name} of package {package} in the catalog", subscription)


def _none_found(where: str, subscription: Json) -> Unsatisfiable:
    name = name_of(subscription)
    return Unsatisfiable(
        f"no operators found {where} referenced by subscription {name}, subscription {name} exists"
    )
