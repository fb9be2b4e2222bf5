"""What one cluster's feeds say: how far it could be read, and what is installed on it."""

from kubyl_kube.cache import Cache
from kubyl_kube.errors import (
    Forbidden,
    KubeError,
    NotInDump,
    is_outage,
    is_signed_out,
)
from kubyl_tui.extensions.extension import Extension
from kubyl_tui.extensions.in_view import extensions_in
from kubyl_tui.extensions.kinds import EXTENSIONS
from kubyl_tui.fleet.grid import Install, State
from kubyl_tui.operators import queries
from kubyl_tui.operators.join import Operator
from kubyl_tui.operators.operator_rows import operators
from kubyl_tui.operators.status import Status
from kubyl_tui.subjects import failures, narrowing

_OF_V0 = (queries.SUBSCRIPTIONS, queries.CSVS)
_INSTALLED = (*_OF_V0, EXTENSIONS)
_NEEDED = (*_INSTALLED, queries.INSTALL_PLANS)
QUERIES = (*_NEEDED, queries.OPERATOR_GROUPS)
NO_OLM = "OLM is not installed"
_NEED_A_PERSON = (Status.FAILED, Status.APPROVAL_REQUIRED, Status.UPGRADE_AVAILABLE)
_BY_TONE = {"error": Status.FAILED, "busy": Status.INSTALLING, "good": Status.SUCCEEDED}
_HINDRANCES = {"held:": "Held", "running, but upgrades are blocked:": "Upgrades blocked"}


def standing(cache: Cache, outage: KubeError | None = None) -> tuple[State, str]:
    """How far the cluster could be read, and why no further."""
    feeds = [cache[query] for query in _NEEDED]
    errors = [*(feed.error for feed in feeds), outage]
    for state, applies in ((State.SIGNED_OUT, is_signed_out), (State.UNREACHABLE, is_outage)):
        if error := next(filter(applies, errors), None):
            return state, str(error)
    if not all(cache[query].settled.is_set() for query in QUERIES):
        return State.LOADING, ""
    failed = failures(cache, _NEEDED)
    lacking = [str(cache[q].error) for q in _OF_V0 if isinstance(cache[q].error, NotInDump)]
    if any(cache[query].loaded and not cache[query].stale_since for query in _INSTALLED):
        gap = next(iter(failed + lacking), narrowing(cache, _NEEDED))
        return State.PARTLY_READ if gap else State.READ, gap
    if failed:
        forbidden = any(isinstance(feed.error, Forbidden) for feed in feeds)
        return State.FORBIDDEN if forbidden else State.UNREADABLE, failed[0]
    return (State.UNREADABLE, lacking[0]) if lacking else (State.READ, NO_OLM)


def installs_in(cache: Cache) -> list[Install]:
    # Where a list failed every status is unknown, and the cluster's own entry says why.
    urgent = _NEED_A_PERSON + (() if queries.why_unsure(cache, *_OF_V0) else (Status.UNKNOWN,))
    found = [_of_operator(op, urgent) for op in operators(cache)]
    return [*found, *map(_of_extension, extensions_in(cache))]


def _of_operator(op: Operator, urgent: tuple[Status, ...]) -> Install:
    hindrances = (word for start, word in _HINDRANCES.items() if op.reason.startswith(start))
    trouble = op.status if op.status in urgent else next(hindrances, "")
    shown = op.subscription, op.csv
    return Install(
        op.package, op.namespace, op.version, op.target, op.status, op.reason, trouble, shown
    )


def _of_extension(extension: Extension) -> Install:
    said = extension.status
    status = _BY_TONE.get(said.tone, Status.UNKNOWN)
    moving = extension.pinned and extension.wanted != extension.version
    return Install(
        extension.package or extension.name,
        extension.namespace,
        extension.version,
        extension.wanted if moving else "",
        status,
        f"ClusterExtension {extension.name}: {said.message or said.word.lower()}",
        said.word if status is Status.FAILED else "",
        [extension.obj],
        "extensions",
    )
