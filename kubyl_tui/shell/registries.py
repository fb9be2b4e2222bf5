"""Reading images from the app, which asks before it first contacts a registry."""

from collections.abc import Awaitable, Callable
from typing import TypeVar
from weakref import WeakKeyDictionary

from kubyl_tui.olm.content.reader import CatalogReader
from kubyl_tui.shell.host import Host, HostApp
from kubyl_tui.shell.waiting import WORKING_OUT, Report, with_progress
from widgets.confirm import ConfirmDialog
from widgets.details import Card

Result = TypeVar("Result")
_AGREED: WeakKeyDictionary[HostApp, set[str]] = WeakKeyDictionary()
"""A yes lasts until the app closes. A no lasts for one action, so that it can be taken back."""


def reader_for(host: Host, report: Report) -> CatalogReader:
    """Only for use in an action, since it may open a dialog."""
    agreed, secrets = _AGREED.setdefault(host.app, set()), host.session.pull_secrets

    async def consent(registry: str) -> bool:
        if registry not in agreed and await host.show(_question(registry, secrets)):
            agreed.add(registry)
        return registry in agreed

    # The sandbox's images are invented, and it contacts nothing beyond this machine.
    offline = bool(host.session.sandbox)
    source = host.session.source
    return CatalogReader(source, report, consent, cached_only=offline, pull_secrets=secrets)


async def with_reader(
    host: Host, work: Callable[[CatalogReader, Report], Awaitable[Result]], title: str = WORKING_OUT
) -> Result:
    """Like `with_progress`, with a bar for each download."""
    return await with_progress(host, lambda report: work(reader_for(host, report), report), title)


def _question(registry: str, pull_secrets: bool) -> ConfirmDialog:
    logins = "the cluster's pull secrets, then " if pull_secrets else ""
    lines = [
        f"This review needs a catalog or bundle image from {registry}. kubyl-tui will download"
        " it to this machine, and keep its manifests for next time.",
        f"If the registry asks for a login, kubyl-tui sends {logins}your podman or Docker "
        "login for that registry.",
        "If you cancel, the review goes on, and shows what it could not read as unchecked.",
    ]
    return ConfirmDialog(f"Contact {registry}?", [Card("Nothing in the cluster changes", lines)])
