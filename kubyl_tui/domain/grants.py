"""RBAC rules flattened to single permissions, so that their wording and order do not matter."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import NamedTuple

from kubyl_kube.objects import Json

_LISTS = ("apiGroups", "resources", "verbs", "resourceNames", "nonResourceURLs")
_RBAC = "rbac.authorization.k8s.io"
# Worst first: the group, the resources and verbs, and what they allow.
_DANGERS = (
    (_RBAC, "clusterroles roles", "escalate", "can give a role rights that it does not hold"),
    (_RBAC, "clusterroles roles", "bind", "can bind roles whose rights it does not hold"),
    ("", "users groups serviceaccounts", "impersonate", "can act as another user or account"),
    ("", "secrets", "get list watch", "can read Secrets"),
    ("", "serviceaccounts/token", "create", "can create service account tokens"),
    ("", "nodes/proxy", "get create", "can reach the kubelet, and through it any pod"),
    ("", "pods/exec pods/attach", "get create", "can run commands in pods"),
    ("", "secrets", "create update patch delete deletecollection", "can change Secrets"),
)
WILDCARD = "is a wildcard"


class Danger(NamedTuple):
    rank: int
    """0 is the worst."""
    what: str
    """Completes "The permission ..."."""


@dataclass(frozen=True, slots=True, order=True)
class Grant:
    cluster_wide: bool
    group: str
    resource: str
    """A resource, or a URL path."""
    name: str
    """Empty for every name."""
    verb: str

    @property
    def target(self) -> str:
        resource, slash, subresource = self.resource.partition("/")
        text = f"{resource}{'.' if self.group else ''}{self.group}{slash}{subresource}"
        return f"{text} named {self.name}" if self.name else text

    @property
    def danger(self) -> Danger | None:
        """The worst that this permission allows, through a wildcard too."""
        if self.group == self.resource == self.verb == "*":
            return Danger(0, "allows everything")
        for rank, (group, resources, verbs, what) in enumerate(_DANGERS, 1):
            matches = self.group in (group, "*") and self.verb in (*verbs.split(), "*")
            if matches and any(self.resource in _spellings(each) for each in resources.split()):
                return Danger(rank, what)
        if self.verb in ("escalate", "bind", "impersonate"):
            return Danger(len(_DANGERS), f"can {self.verb}")
        wild = "*" in self.verb + self.group + self.resource
        return Danger(len(_DANGERS) + 1, WILDCARD) if wild else None


def _spellings(resource: str) -> set[str]:
    """What a rule may say to match `resource`."""
    subresource = resource.partition("/")[2]
    return {resource, "*", f"*/{subresource}"} if subresource else {resource, "*"}


def size_of(rule: Json) -> int:
    """At least as many as the grants of `rule`, found without listing them."""
    return prod(len(rule.get(key) or [""]) for key in _LISTS)


def grants_of(rules: Iterable[Json], *, cluster_wide: bool) -> Iterator[Grant]:
    for rule in rules:
        groups, resources, verbs, names, urls = (rule.get(key) or [] for key in _LISTS)
        for group, resource, name, verb in product(groups, resources, names or [""], verbs):
            yield Grant(cluster_wide, group or "", resource, name, verb)
        for url, verb in product(urls, verbs):
            # The URL `*` is every path, and must not pass for the resource `*`.
            yield Grant(cluster_wide, "", "/*" if url == "*" else url, "", verb)


class Allowance:
    """Answers whether a set of grants already allows another, as the authorizer would."""

    def __init__(self, grants: Iterable[Grant]) -> None:
        self._verbs: dict[tuple[bool, str, str, str], set[str]] = defaultdict(set)
        self._url_prefixes = set()
        for grant in grants:
            self._verbs[grant.cluster_wide, grant.group, grant.resource, grant.name].add(grant.verb)
            if grant.resource.startswith("/") and grant.resource.endswith("*"):
                self._url_prefixes.add(grant.resource)

    def allows(self, grant: Grant) -> bool:
        wider = product(
            {grant.cluster_wide, True}, {grant.group, "*"}, self._wider(grant), {grant.name, ""}
        )
        verbs = {grant.verb, "*"}
        return any(not verbs.isdisjoint(self._verbs.get(key, ())) for key in wider)

    def _wider(self, grant: Grant) -> set[str]:
        resource = grant.resource
        if resource.startswith("/"):
            return {resource, *(p for p in self._url_prefixes if resource.startswith(p[:-1]))}
        return _spellings(resource)
