"""Rolls a release back, or uninstalls it."""

from functools import partial

from kubyl_tui.dialogs.forms import Field, Values, ask, waiting_for
from kubyl_tui.dialogs.helm import fields
from kubyl_tui.dialogs.helm.diffs import revision_label
from kubyl_tui.dialogs.helm.preview import offer, offer_removal
from kubyl_tui.helm import previews
from kubyl_tui.helm.connection import Connection
from kubyl_tui.helm.program import Helm
from kubyl_tui.helm.subject import Line
from kubyl_tui.host import Host

_COMMON = {
    "wait": fields.wait_field(can_undo=False),
    "timeout": fields.TIMEOUT,
    "hooks": fields.HOOKS,
}


async def _connect(host: Host, line: Line) -> Connection:
    helm = await waiting_for(host, Helm.find, "Asking helm…")
    return Connection(helm, host.session.writer(), line.release.address)


async def roll_back(host: Host, line: Line) -> None:
    connection, release = await _connect(host, line), line.release
    by_label = {revision_label(each): each for each in release.rollback_targets}
    wanted = release.last_good if line.revision is release.newest else line.revision
    target = Field(
        "To revision", options=[*by_label], default=revision_label(wanted) if wanted else ""
    )

    async def attempt(typed: Values) -> bool:
        number, options = by_label[typed["revision"]].number, fields.options_in(typed)
        return await offer(host, partial(previews.rollback, connection, number, options))

    title = f"Roll {release.address} back from revision {release.newest.number}"
    await ask(host, title, {"revision": target, **_COMMON}, {}, attempt)


async def uninstall(host: Host, line: Line) -> None:
    connection = await _connect(host, line)
    gone = line.revision.status == "uninstalled"
    fates = ["delete"] if gone else ["delete", "keep"]
    history = Field(
        "History", "A kept history allows a rollback, and holds the name", options=fates
    )

    async def attempt(typed: Values) -> bool:
        options = fields.options_in(typed)
        return await offer_removal(host, partial(previews.uninstall, connection, options))

    await ask(host, f"Uninstall {connection.address}", {"history": history, **_COMMON}, {}, attempt)
