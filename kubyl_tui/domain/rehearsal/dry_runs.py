"""Sends one write as a server-side dry run, in the way that its installer would send it."""

from dataclasses import replace

from kubyl_kube.client import Client
from kubyl_kube.errors import ApiError, Conflict, KubeError, NotFound
from kubyl_kube.objects import Json, resource_version_of
from kubyl_tui.domain.findings import Unread
from kubyl_tui.domain.rehearsal.answers import no_verdict, refusal_in
from kubyl_tui.domain.rehearsal.outcomes import Outcome, State
from kubyl_tui.domain.rehearsal.writes import Verb

ATTEMPTS = 5


async def tried(client: Client, outcome: Outcome, body: Json, *, create_only: bool) -> Outcome:
    """Dry-runs `body` for this outcome's write. With `create_only`, no update is sent."""
    try:
        result = await _send(client, outcome, body, create_only)
    except KubeError as error:
        if undecided := no_verdict(error):
            return replace(outcome, state=undecided[0], why=undecided[1])
        assert isinstance(error, ApiError)
        about = [body, outcome.live] if isinstance(outcome.live, dict) else [body]
        refusal = refusal_in(error, outcome.ref.namespace, about)
        return replace(outcome, state=State.REFUSED, why="", refusal=refusal)
    return replace(outcome, state=State.ACCEPTED, why="", result=result)


async def _send(client: Client, outcome: Outcome, body: Json, create_only: bool) -> Json | None:
    write, ref, live = outcome.write, outcome.ref, outcome.live
    if write.verb == Verb.APPLY and live is not None:
        return await client.patch(
            ref, body, "apply-patch+yaml", manager=write.manager, force=True, dry_run=True
        )
    if not isinstance(live, dict) or write.creates_first or create_only:
        try:
            return await client.create(ref.resource, body, manager=write.manager, dry_run=True)
        except Conflict as error:
            if error.reason != "AlreadyExists":
                raise
            # The name is checked last, so validation and admission have passed.
            if live is None or write.verb == Verb.CREATE or create_only:
                return None
    return await _update(client, outcome)


async def _update(client: Client, outcome: Outcome) -> Json | None:
    write, ref = outcome.write, outcome.ref
    live = outcome.live or {}
    live = await client.get(ref) if isinstance(live, Unread) else live
    for attempts_left in reversed(range(ATTEMPTS)):
        if (body := write.sent_over(live)) is None:
            break
        metadata = body["metadata"] | {"resourceVersion": resource_version_of(live)}
        try:
            body = body | {"metadata": metadata}
            return await client.replace(ref, body, manager=write.manager, dry_run=True)
        except NotFound as error:
            raise KubeError(f"{ref} was deleted meanwhile") from error
        except Conflict:
            if not attempts_left:
                raise
            live = await client.afresh().get(ref)
    return None
