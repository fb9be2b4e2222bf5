"""What the catalogs offer a Subscription, as the package server tells it."""

from dataclasses import replace

from kubyl_kube.feed import Query
from kubyl_kube.objects import Json, Key, mappings_at, name_of, text_at
from kubyl_tui.doctor import reading
from kubyl_tui.doctor.scene import Site
from kubyl_tui.operators import queries
from kubyl_tui.operators.join import Operator


def source_of(subscription: Json) -> Key:
    return text_at(subscription, "spec", "sourceNamespace"), text_at(subscription, "spec", "source")


def catalog_of(package: Json) -> Key:
    status = package.get("status")
    return text_at(status, "catalogSourceNamespace"), text_at(status, "catalogSource")


def _visible(site: Site, query: Query) -> Query:
    # A cluster shows global catalogs in every namespace; a dump has them in their own.
    return replace(query, namespace=site.namespace if site.scene.live else "")


def offered(site: Site, package: str) -> list[Json]:
    """That package, once for each catalog that has it."""
    query = replace(reading.PACKAGES, fields=f"metadata.name={package}")
    return site.scene.ask(_visible(site, query)).objects


def package_names(site: Site) -> set[str]:
    return set(map(name_of, site.scene.ask(_visible(site, queries.PACKAGES)).objects))


def own_package(packages: list[Json], subscription: Json) -> Json:
    return next((each for each in packages if catalog_of(each) == source_of(subscription)), {})


def channels_in(package: Json) -> dict[str, Json]:
    return {text_at(each, "name"): each for each in mappings_at(package, "status", "channels")}


def own_channel(package: Json, subscription: Json) -> Json:
    default = text_at(package, "status", "defaultChannel")
    return channels_in(package).get(text_at(subscription, "spec", "channel") or default, {})


def channel_of(site: Site, op: Operator) -> Json:
    if not op.subscription:
        return {}
    return own_channel(own_package(offered(site, op.package), op.subscription), op.subscription)


def entries_in(channel: Json) -> list[str]:
    """Empty where the package server is too old to list them."""
    return [text_at(entry, "name") for entry in mappings_at(channel, "entries")]
