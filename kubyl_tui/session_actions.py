"""The actions of every tab: context, namespace, reloading, the guards and the reconciler."""

from typing import Any

from kubyl_kube.errors import KubeError
from kubyl_kube.feed import Feed, Query
from kubyl_kube.kinds import NAMESPACES
from kubyl_tui.shell.actions import Action
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.live_screen import LiveScreen
from kubyl_tui.shell.settings import Mark, save_mark
from widgets.details import Card


async def _reload_catalogs(host: Host, _: object) -> None:
    host.presence.expire()
    subject = host.app.base(LiveScreen).view.pane.subject
    if lookups := [kind for kind in subject.lookups if kind.reloadable]:
        host.reload(lookups)
        return
    from kubyl_tui.olm.packages.lookup import Packages

    host.reload([Packages])
    host.tell("This tab is live. Reloading the catalogs' packages.")


async def repair_reviewed(host: Host, screen: Any) -> None:
    from kubyl_tui.features.repair.ui.unblocking import unblock

    await unblock(host, screen)


async def _may_lift(host: Host, title: str, effect: str) -> bool:
    word = host.session.name if host.session.prod else ""
    others = ["A mark that was set under another context of this server stays for the others."]
    return await host.confirm(title, [Card(effect, others, tone="warning")], word=word)


def _save(host: Host, mark: Mark, value: bool) -> None:
    host.on_change()
    # A sandbox has a new address each time, so its marks would only pile up.
    if (client := host.session.client) and not host.session.sandbox:
        save_mark(mark, value, client.context.name, client.context.server)


async def _toggle_read_only(host: Host, _: object) -> None:
    client, locking = host.session.client, not host.session.read_only
    assert client
    if locking:
        await host.reconciler.stop()  # First, while it may still release its Lease.
    elif not await _may_lift(host, "Allow writes", "This context will no longer be read-only."):
        return
    client.transport.read_only = locking
    _save(host, "read_only", locking)


async def _toggle_prod(host: Host, _: object) -> None:
    effect = "Writes to this context will no longer ask for a typed name."
    if not host.session.prod or await _may_lift(host, "Remove the PROD mark", effect):
        host.session.prod = not host.session.prod
        _save(host, "prod", host.session.prod)


async def _toggle_reconciler(host: Host, _: object) -> None:
    if host.reconciler.controller:
        # Started by a flag or setting, it may be waiting for the CRDs that this key installs.
        lacks_crds = host.reconciler.lacks_crds
        await host.reconciler.stop()
        if not lacks_crds:
            host.tell(f"The reconciler is off on {host.session.name}.")
            return
    from kubyl_kube.changes import Plan
    from reconciler.controller import permissions_needed
    from reconciler.crds import install_steps

    client = host.session.writer()
    effect = [
        "With your own rights and with no further preview, it will create, change and delete the"
        " objects of every ClusterObjectDeployment on this cluster.",
        "It stands by while another controller runs, and stops when you quit or switch context.",
    ]
    plan = Plan(client, "Turn the reconciler on", await install_steps(client))
    await host.require(*permissions_needed(plan.steps))
    summary = [Card("The reconciler writes by itself", effect, "warning")]
    name = host.session.name
    if await host.propose(plan, summary, prod_word=name, done=f"The reconciler is on for {name}."):
        host.reconciler.start(client)


# Dialogs are imported on first use, since this module loads before the first frame.


async def _pick(host: Host, title: str, names: list[str], current: str) -> str | None:
    from widgets.picker import ChoiceDialog

    index = await host.show(
        ChoiceDialog(title, names, names.index(current) if current in names else 0)
    )
    return None if index is None else names[index]


async def _pick_context(host: Host, _: object) -> None:
    names = host.contexts()
    if name := await _pick(host, "Context", names, host.session.name):
        await host.switch_context(name)


async def _pick_namespace(host: Host, _: object) -> None:
    from kubyl_tui.shell.waiting import waiting_for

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


async def _open_readiness(host: Host, _: object) -> None:
    from kubyl_tui.features.readiness.ui.screens import open_readiness

    await open_readiness(host)


SESSION_ACTIONS: tuple[Action[Any], ...] = (
    Action(
        "context",
        "ctrl+k",
        "Context",
        _pick_context,
        "Switch to another context of the kubeconfig",
        when=lambda host: host.session.source.live,
        unless="A dump has no contexts to switch between.",
        in_footer=False,
    ),
    Action(
        "namespace",
        "ctrl+n",
        "Namespace",
        _pick_namespace,
        "Show one namespace, or all",
        in_footer=False,
    ),
    Action("reload", "R", "Reload", _reload_catalogs, "Fetch again what cannot be watched"),
    Action(
        "readiness",
        "U",
        "Readiness",
        _open_readiness,
        "See what stands in the way of a cluster upgrade, or of OLM v1",
        in_footer=False,
    ),
    Action(
        "reconciler",
        "ctrl+r",
        "Reconciler",
        _toggle_reconciler,
        "Turn the embedded reconciler on or off",
        writes=True,
        in_footer=False,
    ),
    Action(
        "mark.read_only",
        "L",
        "Read-only",
        _toggle_read_only,
        "Mark this cluster read-only, or lift the mark",
        when=lambda host: not host.session.locked,
        unless="A dump, or a run with --read-only, stays read-only to its end.",
        in_footer=False,
    ),
    Action(
        "mark.prod",
        "P",
        "PROD",
        _toggle_prod,
        "Mark this cluster as production, or lift the mark",
        when=lambda host: host.session.source.live,
        unless="A dump takes no writes, so it needs no PROD mark.",
        in_footer=False,
    ),
)
