"""Shows a package as YAML. The hub keeps only a part of it, so the whole is fetched."""

from functools import partial

from kubyl_kube.documents import to_yaml
from kubyl_tui.dialogs.text import TextScreen
from kubyl_tui.dialogs.waiting import waiting_for
from kubyl_tui.host import Host
from kubyl_tui.hub.fetching import whole_manifest
from kubyl_tui.hub.offers import Offer
from kubyl_tui.hub.packages import Packages


async def show_manifest(host: Host, row: Offer) -> None:
    package, listing = row.package, Packages.of(host.cache).listing
    if row.origin:
        title, shown = f"Summary of {package.name}", row.manifest()["status"]
    else:
        title = f"PackageManifest {package.name}"
        namespace = listing.namespace if listing else ""
        fetch = partial(whole_manifest, host.cache.source, package, namespace)
        shown = await waiting_for(host, fetch, f"Fetching {title}…")
    await host.show(TextScreen(f"{title} · {package.catalog_name}", to_yaml(shown), "yaml"))
