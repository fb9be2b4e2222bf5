"""Edits a deployment's template."""

import asyncio
from contextlib import suppress
from functools import partial

from kubyl_kube.errors import Changed, KubeError
from kubyl_kube.objects import uid_of
from kubyl_tui.dialogs.editor import edit_text
from kubyl_tui.dialogs.revisions.preview import offer
from kubyl_tui.host import Host
from kubyl_tui.revisions import proposals
from kubyl_tui.revisions.subject import Line
from kubyl_tui.revisions.templates import Draft
from widgets.details import Card

_PLACEHOLDERS = "Secret values are placeholders. Leave one as it is to keep its value."


async def edit(host: Host, line: Line, *, outside: bool = False) -> None:
    client, family = host.session.writer(), line.family
    proposals.check_ours(family)
    draft = await asyncio.to_thread(Draft.of, family.template)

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
