"""An image's name, and the other places where a cluster would look for that image."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from kubyl_kube.errors import BadInput, Unreachable
from kubyl_kube.objects import Json, mappings_at, text_at, texts_at
from kubyl_tui.domain.findings import shorten

DOCKER_HUB = "docker.io"
DIGEST = re.compile(r"sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}")
_LABEL = r"[A-Za-z0-9](?:[-A-Za-z0-9]{0,61}[A-Za-z0-9])?"
_HOST = re.compile(rf"(?:{_LABEL}(?:\.{_LABEL})*|\[[0-9a-fA-F:]+\])(?::[0-9]{{1,5}})?")
_PART = r"[a-z0-9]++(?:(?:__|[._]|-++)[a-z0-9]++)*+"
_REST = re.compile(
    rf"({_PART}(?:/{_PART})*+)(?::(\w[-.\w]{{0,127}}))?(?:@({DIGEST.pattern}))?", re.A
)
_MIRROR_FIELDS = {
    "imageDigestMirrors": False,
    "repositoryDigestMirrors": False,
    "imageTagMirrors": True,
}


class Reference(NamedTuple):
    host: str
    repository: str
    tag: str = ""
    digest: str = ""
    """With a tag as well, it is the digest that counts."""

    @classmethod
    def parse(cls, text: str) -> "Reference":
        """As a container runtime reads it: with no host it is on Docker Hub."""
        host, slash, rest = text.partition("/")
        if not (slash and (host == "localhost" or "." in host or ":" in host)):
            host, rest = DOCKER_HUB, text
        found = _REST.fullmatch(rest) if len(text) < 1000 and _HOST.fullmatch(host) else None
        if not found:
            # What stands before an @ may be a password.
            shown = shorten(re.sub(r"[^/]*@(?!sha)", "…@", text[:1000]), 200)
            raise BadInput(f"{shown!r} is not an image; write HOST/NAME:TAG or HOST/NAME@DIGEST")
        repository, tag, digest = found.groups("")
        host = canonical_host(host)
        if host == DOCKER_HUB and "/" not in repository:
            repository = f"library/{repository}"
        return cls(host, repository, tag or ("" if digest else "latest"), digest)

    @property
    def name(self) -> str:
        return f"{self.host}/{self.repository}"

    @property
    def api_host(self) -> str:
        return f"registry-1.{DOCKER_HUB}" if self.host == DOCKER_HUB else self.host

    def __str__(self) -> str:
        return f"{self.name}@{self.digest}" if self.digest else f"{self.name}:{self.tag}"


def canonical_host(host: str) -> str:
    host = host.lower()
    return DOCKER_HUB if host in (f"index.{DOCKER_HUB}", f"registry-1.{DOCKER_HUB}") else host


def matched(scope: str, image: Reference) -> str:
    """The start of the image's name that a host, `*.domain` or `host/path` covers, if any."""
    if scope.startswith("*."):
        domain, slash, path = scope[1:].partition("/")
        scope = image.host + slash + path if image.host.endswith(domain) else ""
    return scope if scope and f"{image.name}/".startswith(f"{scope}/") else ""


def specificity(scope: str) -> tuple[bool, int]:
    return not scope.startswith("*."), len(scope)


class MirrorRule(NamedTuple):
    source: str
    mirrors: Sequence[str]
    for_tags: bool = False
    never_contact_source: bool = False


def mirror_rules(objects: Iterable[Json]) -> Iterator[MirrorRule]:
    """Of ImageDigestMirrorSets, ImageTagMirrorSets and ImageContentSourcePolicies."""
    for obj in objects:
        for field, for_tags in _MIRROR_FIELDS.items():
            for rule in mappings_at(obj, "spec", field):
                never = text_at(rule, "mirrorSourcePolicy") == "NeverContactSource"
                yield MirrorRule(
                    text_at(rule, "source"), texts_at(rule, "mirrors"), for_tags, never
                )


def locations(image: Reference, rules: Iterable[MirrorRule]) -> list[Reference]:
    """Where to look, in order.

    A tag that we have pinned to its digest was pulled by the cluster as a tag, so both kinds of
    mirror may hold it.
    """
    covering = [rule for rule in rules if matched(rule.source, image)]
    by_digest = _most_specific([r for r in covering if image.digest and not r.for_tags])
    by_tag = _most_specific([r for r in covering if image.tag and r.for_tags])
    found = []
    for rule in (*by_digest, *by_tag):
        rest = image.name.removeprefix(matched(rule.source, image))
        for mirror in rule.mirrors:
            moved = Reference.parse(mirror + rest)
            found.append(image._replace(host=moved.host, repository=moved.repository))
    # The policy blocks the source itself, for tags and digests alike.
    if not any(r.never_contact_source for r in (*by_digest, *by_tag, *_most_specific(covering))):
        found.append(image)
    return list(dict.fromkeys(found))


def _most_specific(rules: list[MirrorRule]) -> list[MirrorRule]:
    best = max((rule.source for rule in rules), key=specificity, default="")
    return [rule for rule in rules if rule.source == best]


def check_allowed(address: str) -> None:
    """Raises `Unreachable` for a host, with or without a port, that the user has ruled out."""
    allowed, names = os.environ.get("KUBYL_REGISTRIES"), (address, re.sub(r":\d+\Z", "", address))
    if allowed is not None and not any(
        fnmatchcase(name.lower(), pattern.strip().lower())
        for pattern in allowed.split(",")
        for name in names
    ):
        raise Unreachable(f"{address} is not among the hosts in $KUBYL_REGISTRIES")
