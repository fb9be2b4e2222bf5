"""Picking a context or a namespace from a list."""

from kubyl_kube.errors import KubeError
from kubyl_kube.feed import Feed, Query
from kubyl_kube.kinds import NAMESPACES
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.waiting import waiting_for
from widgets.picker import ChoiceDialog


async def _pick(host: Host, title: str, names: list[str], current: str) -> str | None:
    index = await host.show(
        ChoiceDialog(title, names, names.index(current) if current in names else 0)
    )
    return None if index is None else names[index]


async def pick_context(host: Host) -> None:
    names = host.contexts()
    if name := await _pick(host, "Context", names, host.session.name):
        await host.switch_context(name)


async def pick_namespace(host: Host) -> None:
    feed = Feed(host.session.source, Query(NAMESPACES, metadata_only=True))
    await waiting_for(host, feed.load, "Listing namespaces…")
    feeds = [feed, *host.cache.feeds.values()]
    # Many users may not list namespaces, and many dumps hold none; their objects still name some.
    names = {home for each in feeds for home, _ in each.objects} | {n for _, n in feed.objects}
    if feed.error and not names:
        raise KubeError(f"Namespaces cannot be listed, so use :ns NAME. {feed.error}")
    choices = ["all", *sorted(names - {"", "all"})]
    if name := await _pick(host, "Namespace", choices, host.session.namespace):
        host.set_namespace("" if name == "all" else name)
