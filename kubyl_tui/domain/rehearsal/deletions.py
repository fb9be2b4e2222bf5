"""Rehearses the deletion of objects that an upgrade leaves to the garbage collector."""

from kubyl_kube.client import client_of
from kubyl_kube.errors import ApiError, KubeError
from kubyl_kube.objects import Ref
from kubyl_kube.source import Source
from kubyl_tui.domain.findings import Unread
from kubyl_tui.domain.rehearsal.answers import no_verdict, refusal_in
from kubyl_tui.domain.rehearsal.findings import NO_ANSWER
from kubyl_tui.domain.rehearsal.outcomes import Cause, Refusal, State


async def refusal_to_delete(source: Source, ref: Ref) -> Refusal | Unread | None:
    """Admission's objection to deleting `ref`. None too where no dry run can be sent."""
    client = client_of(source)
    if not client or client.transport.read_only:
        return None
    try:
        await client.delete(ref, dry_run=True)
    except KubeError as error:
        if undecided := no_verdict(error):
            return NO_ANSWER if undecided[0] == State.UNANSWERED else None
        if isinstance(error, ApiError):
            refusal = refusal_in(error, ref.namespace, [])
            return refusal if refusal.cause in (Cause.DENIED, Cause.WEBHOOK_DOWN) else None
    return None
