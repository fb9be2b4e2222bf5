"""Upgrading, pinning, changing channels, editing and deleting an extension."""

from dataclasses import replace
from functools import partial

from kubyl_kube.access import Permission
from kubyl_kube.cache import Cache
from kubyl_kube.documents import to_yaml
from kubyl_kube.errors import BadInput
from kubyl_tui.features.extensions import writes
from kubyl_tui.features.extensions import writes as drafts
from kubyl_tui.features.extensions.removal import removal_of
from kubyl_tui.features.extensions.subject import ExtensionRow
from kubyl_tui.features.extensions.ui.reviewing import (
    removal_cards,
    review_cards,
    reviewed,
)
from kubyl_tui.features.revisions import subject
from kubyl_tui.features.revisions.ui.pane import PANE
from kubyl_tui.olm.fbc.packages import CatalogPackage
from kubyl_tui.olm.fbc.ranges import version_range
from kubyl_tui.olm.v1.extension import Extension
from kubyl_tui.olm.v1.kinds import CLUSTER_EXTENSIONS
from kubyl_tui.olm.v1.resolution import edges_of
from kubyl_tui.shell.editor import edit_text
from kubyl_tui.shell.forms import Field, Values, ask, choose_if_many, waiting_for
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.live_screen import open_pane
from widgets.details import Card

VERSION_HINT = "One version pins. Empty or a range (~1.2) auto-upgrades."


async def _offer(host: Host, title: str, before: Extension, after: Extension) -> bool:
    if after.obj["spec"] == before.obj["spec"]:
        raise BadInput("The extension asks for that already.")
    version_range(after.wanted)  # A bad one is refused even when no catalog can be read.
    review = await reviewed(host, after, before)
    plan = writes.change(host.session.writer(), title, review)
    word = before.name if review.needs_typing else ""
    summary = review_cards(review, before)
    return await host.propose(
        plan, summary, prod_word=before.name, word=word, done=f"Saved: {title}"
    )


async def _next_version(host: Host, line: ExtensionRow) -> Extension | None:
    extension, package, path = line.extension, line.outlook.package, line.outlook.path
    assert package and extension.installed
    successors = edges_of(package, extension.channels).successors(extension.installed)
    hops = [path[0], *(hop for hop in successors if hop.bundle != path[0].bundle)]
    labels = [
        f"{hop.bundle.version} ({hop.edge}, {hop.channel})"
        + (" deprecated" if hop.bundle.deprecation else "")
        for hop in hops
    ]
    labels[0] += f" on the shortest path to {path[-1].bundle.version}" if path[1:] else ""
    title = f"One hop from {extension.version}"
    chosen = await choose_if_many(host, title, labels)
    if chosen is None:
        return None
    return extension.asking_for(hops[chosen].bundle.version, extension.channels)


async def upgrade(host: Host, line: ExtensionRow) -> None:
    if after := await _next_version(host, line):
        await _offer(host, f"Upgrade {after.name} to {after.wanted}", line.extension, after)


async def show_graph(host: Host, line: ExtensionRow) -> None:
    from kubyl_tui.features.lookahead.origin import Origin
    from kubyl_tui.features.lookahead.ui.screen import open_graph

    async def pin_at(origin: Origin, version: str) -> bool:
        now = Extension(origin.obj)
        await host.require(Permission("update", CLUSTER_EXTENSIONS, name=now.name))
        after = now.asking_for(version, now.channels)
        return await _offer(host, f"Upgrade {now.name} to {version}", now, after)

    await open_graph(host, Origin(line.extension.package, line.extension.obj), pin_at)


async def pin(host: Host, line: ExtensionRow) -> None:
    """An extension that is pinned where it runs is unpinned."""
    extension = line.extension
    if extension.installed and extension.wanted != extension.version:
        after = extension.asking_for(extension.version, extension.channels)
        await _offer(host, f"Pin {extension.name} at {extension.version}", extension, after)
    elif extension.installed:
        await _ask(host, line, f"Unpin {extension.name}", "version", "")
    else:
        await _ask(host, line, f"Pin {extension.name}", "version", extension.wanted)


async def change_channels(host: Host, line: ExtensionRow) -> None:
    title = f"Change the channels of {line.extension.name}"
    await _ask(host, line, title, "channels", line.extension.wanted)


def channels_field(package: CatalogPackage | None, default: str = "") -> Field:
    names = list(package.channels) if package else []
    hint = f"Empty means all. The package has: {', '.join(names)}" if names else "Empty means all."
    return Field("Channels", hint, suggestions=names, default=default)


async def _ask(host: Host, line: ExtensionRow, title: str, first: str, version: str) -> None:
    extension, package = line.extension, line.outlook.package
    versions = [bundle.version for bundle in package.versions()] if package else []
    fields = {
        "version": Field("Version", VERSION_HINT, suggestions=versions),
        "channels": channels_field(package),
    }

    async def attempt(values: Values) -> bool:
        channels = drafts.channels_in(values["channels"])
        return await _offer(
            host, title, extension, extension.asking_for(values["version"], channels)
        )

    values = {"version": version, "channels": ", ".join(extension.channels)}
    await ask(host, title, {first: fields[first]} | fields, values, attempt)


async def edit(host: Host, line: ExtensionRow, *, outside: bool = False) -> None:
    extension = line.extension

    async def attempt(text: str) -> bool:
        after = drafts.checked(extension.with_spec(drafts.one_mapping(text)))
        return await _offer(host, f"Change extension {extension.name}", extension, after)

    heading = Card(f"The spec of extension {extension.name}", ["Saving shows a review first."])
    await edit_text(host, heading, to_yaml(extension.obj["spec"]), attempt, outside=outside)


edit_outside = partial(edit, outside=True)


async def delete(host: Host, line: ExtensionRow) -> None:
    extension, client = line.extension, host.session.writer()
    removal = await waiting_for(
        host, lambda: removal_of(client, extension), "Finding what else would be deleted"
    )
    await host.propose(
        writes.deletion(client, extension, removal),
        removal_cards(extension, removal),
        prod_word=extension.name,
        word=extension.name,
        done=f"Deleting extension {extension.name}",
    )


async def open_revisions(host: Host, line: ExtensionRow) -> None:
    name = line.extension.name

    def rows(cache: Cache) -> list[subject.RevisionRow]:
        return [
            row
            for row in subject.lines(cache)
            if name == (row.family.name if row.family.older_shape else row.family.extension)
        ]

    none = (
        f"Extension {name} has no revisions. It has installed nothing yet, or its OLM v1 keeps"
        " its history in Helm releases, as the standard release does."
    )
    narrowed = replace(PANE.subject, rows=rows, empty=none, not_installed=none)
    # The extension would undo a write to its deployment.
    reads = tuple(action for action in PANE.actions if not action.writes)
    pane = replace(PANE, subject=narrowed, actions=reads, tab_actions=())
    await open_pane(host, f"Revisions of extension {name}", pane)
