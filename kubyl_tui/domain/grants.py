"""RBAC rules flattened to single permissions, so that their wording and order do not matter."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from math import prod

from kubyl_kube.objects import Json

_LISTS = ("apiGroups", "resources", "verbs", "resourceNames", "nonResourceURLs")
_ESCALATING_VERBS = {
    "escalate": "can give a role rights that it does not hold itself",
    "bind": "can bind roles whose rights it does not hold itself",
    "impersonate": "can act as another user or service account",
}
_SENSITIVE_RESOURCES = {
    "secrets": "reaches Secrets",
    "pods/exec": "can run commands in pods",
    "pods/attach": "can attach to running containers",
    "nodes/proxy": "can reach the kubelet, and through it any pod",
    "serviceaccounts/token": "can create service account tokens",
}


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
    def danger(self) -> str:
        """Why a person should look at this permission; empty for an ordinary one."""
        if "*" in self.verb + self.group + self.resource:
            return "is a wildcard"
        sensitive = "" if self.group else _SENSITIVE_RESOURCES.get(self.resource, "")
        return _ESCALATING_VERBS.get(self.verb, sensitive)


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
        subresource = resource.partition("/")[2]
        return {resource, "*", f"*/{subresource}"} if subresource else {resource, "*"}
