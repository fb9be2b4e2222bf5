"""A revision's values, manifest and notes, and the command that reaches its release."""

import asyncio
import shlex
from collections.abc import Callable
from typing import TypeVar

from kubyl_tui.features.helm import values
from kubyl_tui.features.helm.manifest import Manifest
from kubyl_tui.features.helm.payload import Payload
from kubyl_tui.features.helm.subject import ReleaseRow
from kubyl_tui.shell.forms import waiting_for
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.text import YamlScreen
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
