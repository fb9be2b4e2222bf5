"""Asks for what a write of the Revisions tab needs, then hands it to the preview."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from os.path import expanduser
from pathlib import Path

from kubyl_kube.errors import BadInput, Changed, KubeError
from kubyl_kube.objects import text_at, uid_of
from kubyl_tui.features.revisions import proposals
from kubyl_tui.features.revisions.proposals import Proposal
from kubyl_tui.features.revisions.subject import RevisionRow
from kubyl_tui.features.revisions.templates import TemplateDraft
from kubyl_tui.features.revisions.ui.preview import offer
from kubyl_tui.shell.editor import edit_text
from kubyl_tui.shell.forms import Field, ask
from kubyl_tui.shell.host import Host
from reconciler import api
from widgets.details import Card

PROTECTIONS = ("Prevent", "IfNoController", "None")
NAME_FIELDS = {"name": Field("Name", "lower-case letters, digits and dashes")}
FILES_FIELDS = {
    "path": Field("Manifests", "a YAML or JSON file, or a folder of them"),
    "namespace": Field("Namespace", "for manifests that name none"),
    "protection": Field(
        "Collisions", "Prevent; or IfNoController or None, to take objects over", PROTECTIONS
    ),
}
LIMITS_FIELDS = {
    "deadline": Field("Deadline", "minutes a rollout may take, 1-720; empty for none"),
    "history": Field("History limit", "archived revisions to keep, 0-50"),
}
_PLACEHOLDERS = "Secret values are placeholders. Leave one as it is to keep its value."


async def _ask(
    host: Host,
    title: str,
    fields: Mapping[str, Field],
    values: dict[str, str],
    propose: Callable[[dict[str, str]], Awaitable[Proposal]],
) -> None:
    await ask(host, title, fields, values, lambda typed: offer(host, partial(propose, typed)))


async def from_files(host: Host, line: RevisionRow | None = None) -> None:
    client, family = host.session.writer(), line and line.family
    if family:
        proposals.check_ours(family)

    async def propose(values: dict[str, str]) -> Proposal:
        if not values["path"]:
            raise BadInput("Give the path of the manifests.")
        if values["protection"] not in PROTECTIONS:
            raise BadInput(f"Collisions must be one of {', '.join(PROTECTIONS)}.")
        path = Path(expanduser(values["path"]))  # noqa: PTH111 (pathlib raises on an unknown user)
        target = family or values["name"]
        return await proposals.from_files(
            client, target, path, values["namespace"], values["protection"]
        )

    protection = text_at(family and family.template, "spec", "collisionProtection")
    values = {"namespace": host.session.namespace, "protection": protection or PROTECTIONS[0]}
    title = f"Update {family.name} from files" if family else "New deployment from files"
    await _ask(host, title, FILES_FIELDS if family else NAME_FIELDS | FILES_FIELDS, values, propose)


def _number(text: str, what: str, allowed: range) -> int:
    if not (text.isdecimal() and len(text) < 10 and int(text) in allowed):
        raise BadInput(f"{what} must be a whole number from {allowed[0]} to {allowed[-1]}.")
    return int(text)


async def change_limits(host: Host, line: RevisionRow) -> None:
    client, family = host.session.writer(), line.family
    proposals.check_ours(family)

    async def propose(values: dict[str, str]) -> Proposal:
        minutes = values["deadline"]
        deadline = _number(minutes, "The deadline", range(1, 721)) if minutes else None
        history = _number(values["history"], "The history limit", range(51))
        return await proposals.change_limits(client, family, deadline, history)

    values = {
        "deadline": text_at(family.deployment, "spec", "progressDeadlineMinutes"),
        "history": str(api.history_limit(family.deployment or {})),
    }
    await _ask(host, f"Limits of {family.name}", LIMITS_FIELDS, values, propose)


async def roll_back(host: Host, line: RevisionRow) -> None:
    assert line.revision
    await offer(
        host, partial(proposals.roll_back, host.session.writer(), line.family, line.revision)
    )


async def delete(host: Host, line: RevisionRow, *, orphan: bool) -> None:
    await offer(host, partial(proposals.delete, host.session.writer(), line.family, orphan=orphan))


async def remove_unused_secrets(host: Host) -> None:
    await offer(host, partial(proposals.remove_unused_secrets, host.session.writer()))


async def edit(host: Host, line: RevisionRow, *, outside: bool = False) -> None:
    client, family = host.session.writer(), line.family
    proposals.check_ours(family)
    draft = await asyncio.to_thread(TemplateDraft.of, family.template)

    async def save(text: str) -> bool:
        nonlocal family
        try:
            template = draft.template(text)
            return await offer(host, partial(proposals.edit_template, client, family, template))
        except KubeError as error:
            reason = draft.without_values(str(error))
            if isinstance(error, Changed):
                with suppress(KubeError):  # The next save meets the same failure, and shows it.
                    latest = await proposals.read_family(client, family.name)
                    if uid_of(latest.deployment or {}) == uid_of(family.deployment or {}):
                        family = latest
                        reason += "\nSaving again replaces the newer template with your text."
            raise KubeError(reason) from None

    heading = Card(f"Template of {family.name}", [_PLACEHOLDERS] if draft.hides_values else [])
    if not await edit_text(host, heading, draft.text, save, outside=outside):
        host.tell(f"The template of {family.name} is unchanged.")
