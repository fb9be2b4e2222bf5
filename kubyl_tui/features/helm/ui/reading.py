"""Reading a release: its values, manifest, notes and live objects, and its helm command."""

import asyncio
import shlex
from collections.abc import Callable
from typing import TypeVar

from kubyl_kube.cache import Cache
from kubyl_kube.errors import KubeError
from kubyl_kube.managed_fields import without_managed_fields
from kubyl_kube.objects import conditions_of, created_at, qualified, text_at
from kubyl_tui.features.helm import values
from kubyl_tui.features.helm.manifest import Manifest
from kubyl_tui.features.helm.payload import Payload
from kubyl_tui.features.helm.resources import ReleaseObject, read_members
from kubyl_tui.features.helm.storage import ReleaseRevision
from kubyl_tui.features.helm.subject import ReleaseRow
from kubyl_tui.shell.actions import Action
from kubyl_tui.shell.forms import waiting_for
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.live_screen import open_pane
from kubyl_tui.shell.pane import Pane
from kubyl_tui.shell.subjects import Column, Lookup, Subject
from kubyl_tui.shell.text import YamlScreen, show_yaml
from widgets.details import Block, Card, Facts
from widgets.plain import plain

Result = TypeVar("Result")


async def _read(host: Host, line: ReleaseRow, take: Callable[[Payload], Result]) -> Result:
    async def work() -> Result:
        return await asyncio.to_thread(take, await line.revision.read(host.session.source))

    return await waiting_for(host, work, "Reading…")


def title_of(what: str, line: ReleaseRow) -> str:
    return f"{what} of {line.release.address}, revision {line.revision.number}"


async def show_values(host: Host, line: ReleaseRow, *, everything: bool = False) -> None:
    def texts(payload: Payload) -> list[str]:
        shown = values.combined(payload.defaults, payload.values) if everything else payload.values
        nothing = "# None: the chart's defaults apply.\n"
        return [values.values_text(each) or nothing for each in (values.masked(shown), shown)]

    title = title_of("All values" if everything else "Your values", line)
    await host.show(YamlScreen(title, *await _read(host, line, texts)))


async def show_manifest(host: Host, line: ReleaseRow) -> None:
    def texts(payload: Payload) -> list[str]:
        text = payload.manifest + payload.hooks_manifest
        manifest = Manifest.of(text, line.release.address.namespace)
        hidden = manifest.text(reveal=False) or "# No objects.\n"
        if manifest.unreadable:
            return [hidden, text]
        return [hidden, manifest.text(reveal=True) if manifest.has_secrets else hidden]

    await host.show(YamlScreen(title_of("Manifest", line), *await _read(host, line, texts)))


async def show_notes(host: Host, line: ReleaseRow) -> None:
    def texts(payload: Payload) -> list[str]:
        notes = payload.notes or "The chart has no notes."
        return [values.withheld(notes, payload.secrets()), notes]

    screen = YamlScreen(title_of("Notes", line), *await _read(host, line, texts))
    screen.view.language = ""
    await host.show(screen)


async def copy_command(host: Host, line: ReleaseRow) -> None:
    address = line.release.address
    words = ["helm", "status", address.name, "--namespace", address.namespace]
    if address.driver != "secret":
        words.insert(0, f"HELM_DRIVER={address.driver}")
    if client := host.session.client:
        target = client.transport.target
        words += ["--kube-context", client.context.name]
        words += ["--kubeconfig", str(target.kubeconfig.absolute())] if target.kubeconfig else []
        words += ["--kube-as-user", target.as_user] if target.as_user else []
        words += [word for group in target.as_groups for word in ("--kube-as-group", group)]
    command = shlex.join(map(plain, words))
    host.app.copy_to_clipboard(command)
    host.tell(f"Copied: {command}")


class Members(Lookup):
    """Read once, and again on request: a release may hold objects of dozens of kinds."""

    def __init__(self, cache: Cache) -> None:
        super().__init__(cache)
        self.revision: ReleaseRevision | None = None
        self.rows: list[ReleaseObject] = []

    def turn_to(self, revision: ReleaseRevision) -> None:
        self.revision, self.rows, self.failures, self.notes = revision, [], [], []
        self.loading = "Reading the objects…"

    async def catch_up(self) -> None:
        if self.loading:
            await self.reload()

    async def reload(self) -> None:
        if not (revision := self.revision):
            return
        source, namespace = self.cache.source, revision.address.namespace
        text = (await revision.read(source)).manifest
        manifest = await asyncio.to_thread(Manifest.of, text, namespace)
        rows = await read_members(source, manifest.objects, namespace)
        if revision is self.revision:
            self.rows, self.failures, self.loading = rows, manifest.unreadable, ""
            self.notes = [f"As of {self.cache.now():%H:%M:%S %Z}. R reads them again."]
            self.changed()


def _details(host: Host, member: ReleaseObject) -> list[Block]:
    word, tone = member.standing
    live = member.live
    said = [
        (text_at(each, "type"), f"{text_at(each, 'status')} {text_at(each, 'message')}".strip())
        for each in (conditions_of(live) if isinstance(live, dict) else [])
    ]
    why = [str(live)] if isinstance(live, KubeError) else []
    return [Card(f"{member.identity}: {word}", why, tone), Facts("Conditions", said)]


async def _show_yaml(host: Host, member: ReleaseObject) -> None:
    obj = member.live if isinstance(member.live, dict) else member.manifest
    await show_yaml(host, without_managed_fields(obj))


_SUBJECT: Subject[ReleaseObject] = Subject(
    rows=lambda cache: Members.of(cache).rows,
    key=lambda member: member.identity,
    columns=(
        Column("Kind", lambda member: member.identity.kind),
        Column("Name", lambda m: qualified(m.identity.namespace, m.identity.name)),
        Column("Status", lambda member: member.standing[0], lambda member: member.standing[1]),
        Column("Age", lambda m: created_at(m.live) if isinstance(m.live, dict) else None),
    ),
    empty="This revision has no objects.",
    lookups=(Members,),
)
_PANE = Pane(
    _SUBJECT,
    _details,
    documents=None,
    actions=(
        Action("helm.object", "y", "YAML", _show_yaml, "The live object, or else its manifest"),
    ),
)


async def open_resources(host: Host, line: ReleaseRow) -> None:
    Members.of(host.cache).turn_to(line.revision)
    await open_pane(host, title_of("Resources", line), _PANE)
