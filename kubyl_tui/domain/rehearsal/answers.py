"""Tells what the API server's answer to a dry run means, and takes secrets out of its words."""

import re
from collections.abc import Iterable
from typing import Any

from kubyl_kube.errors import ApiError, KubeError, is_outage
from kubyl_kube.objects import Identity, Json, text_at
from kubyl_kube.quotations import WITHHELD, Vocabulary, without_values
from kubyl_tui.domain.findings import shorten
from kubyl_tui.domain.masking import decoded
from kubyl_tui.domain.rehearsal.outcomes import Cause, Refusal, State

LONGEST_MESSAGE = 600
MOST_CAUSES = 3
_PRIVATE = {"data", "stringData", "binaryData", "value", "args", "command", "annotations"}
_ABOUT_THE_USER = re.compile(
    r'User "[^"]*" cannot \w+ resource|is attempting to grant RBAC permissions'
    r"|cannot set (an ownerRef|blockOwnerDeletion)|must have cluster-admin privileges"
    # OpenShift judges a pod by its creator's rights too, and the real creator is a controller.
    r"|unable to validate against any security context constraint"
)
_IMMUTABLE = re.compile(
    r"is immutable|may not change once set|cannot change roleRef|may not be changed"
    r"|updates to .* are forbidden|field can not be less than"
)
_CAUSES = {
    Cause.WEBHOOK_DOWN: re.compile("failed calling webhook"),
    Cause.DENIED: re.compile("denied (the )?request"),
    Cause.POD_SECURITY: re.compile("violates PodSecurity"),
    Cause.QUOTA: re.compile(r"(exceeded|failed) quota|usage per (Container|Pod)|to request ratio"),
    Cause.TAKEN: re.compile("is already allocated"),
}
_MISSING = {
    ("", "Namespace"): re.compile(r'^namespaces "([^"]+)" not found'),
    ("", "ServiceAccount"): re.compile(r'serviceaccount "([^"]+)" not found'),
    ("scheduling.k8s.io", "PriorityClass"): re.compile(r"no PriorityClass with name (\S+) was"),
    ("node.k8s.io", "RuntimeClass"): re.compile(r'RuntimeClass "([^"]+)" not found'),
}
_PREAMBLE = re.compile(r'^\S+ "[^"]*" is (forbidden|invalid): ')


def no_verdict(error: KubeError) -> tuple[State, str] | None:
    """Set for an answer that says nothing about the write itself."""
    unanswered = State.UNANSWERED, "the API server gave no verdict"
    if not isinstance(error, ApiError):
        return unanswered
    if "does not support dry run" in error.message:
        return State.NOT_SENT, "an admission webhook does not support dry runs"
    if any(_CAUSES[cause].search(error.message) for cause in (Cause.WEBHOOK_DOWN, Cause.DENIED)):
        return None
    if _ABOUT_THE_USER.search(error.message) or _is_for_a_role_to_come(error):
        return State.NOT_ALLOWED, "you lack the right to make them"
    # Admission has its own wording. A proxy in front of the server can say 403 too.
    if error.status == 403 and " is forbidden: " not in error.message:
        return State.NOT_ALLOWED, "you lack the right to make them"
    return unanswered if is_outage(error) or error.status in (401, 409, 429) else None


def _is_for_a_role_to_come(error: ApiError) -> bool:
    """The server looks a binding's role up only for a user who may not bind every role."""
    return error.status == 404 and "roles.rbac.authorization.k8s.io" in error.message


def refusal_in(error: ApiError, namespace: str, about: Iterable[Json]) -> Refusal:
    """`about` are the objects whose values the message may quote."""
    fields = [each for each in error.causes if each.get("field")]
    said = [f"{each['field']}: {text_at(each, 'message')}" for each in fields]
    known = _vocabulary(about)
    parts = said[:MOST_CAUSES] or [_PREAMBLE.sub("", error.message)]
    message = "; ".join(without_values(part, known, lambda _: WITHHELD) for part in parts)
    message = shorten(message.rstrip(". "), LONGEST_MESSAGE)
    field = text_at(fields[0], "field") if fields else ""
    for cause, pattern in _CAUSES.items():
        if pattern.search(error.message):
            return Refusal(cause, message, field)
    for (group, kind), pattern in _MISSING.items():
        if found := pattern.search(error.message):
            home = namespace if kind == "ServiceAccount" else ""
            return lacking(Identity(group, kind, home, found[1]))
    # Replacing the object helps only if nothing else is wrong with the new one.
    if said and all(map(_IMMUTABLE.search, said)):
        return Refusal(Cause.IMMUTABLE, message, field)
    by_status = {403: Cause.DENIED, 404: Cause.UNSERVED}
    return Refusal(by_status.get(error.status, Cause.INVALID), message, field)


def lacking(missing: Identity) -> Refusal:
    return Refusal(Cause.MISSING, f"{missing} does not exist, and nothing creates it", "", missing)


def _vocabulary(objects: Iterable[Json]) -> Vocabulary:
    known = Vocabulary()

    def learn(value: Any, private: bool) -> None:
        if isinstance(value, dict):
            for key, member in value.items():
                known.add_name(str(key))
                learn(member, private or key in _PRIVATE)
        elif isinstance(value, list):
            for member in value:
                learn(member, private)
        elif isinstance(value, str):
            (known.add_value if private else known.add_name)(value)

    for obj in objects:
        learn(obj, private=False)
        learn(decoded(obj).get("stringData"), private=True)
    return known
