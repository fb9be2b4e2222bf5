"""A revision's manifests, inline or in Secrets, and their addresses. No error quotes content."""

import asyncio
import base64
import binascii
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import orjson

from kubyl_kube.client import Client
from kubyl_kube.documents import gunzip
from kubyl_kube.errors import BadInput, KubeError
from kubyl_kube.kinds import SECRETS
from kubyl_kube.objects import Json, Ref, Resource, dig, group_path, split_api_version, text_at
from kubyl_kube.source import Source
from reconciler.hashing import INT64, go_float

MAX_MANIFEST_BYTES = 10 * 2**20
_GZIP = b"\x1f\x8b"

Secrets = Mapping[Ref, Json | KubeError]
"""Each Secret as it was read, or why it could not be."""


class BadContent(KubeError):
    """A Secret was read, but its key holds no manifest."""


@dataclass(frozen=True)
class DeclaredObject:
    """One object of a phase."""

    manifest: Json = field(repr=False)
    protection: str
    from_secret: bool = False


@dataclass(frozen=True)
class Phase:
    name: str
    objects: tuple[DeclaredObject, ...]


def secret_of(secret_ref: Json) -> Ref:
    """The Secret's address. One with no namespace fails when it is read, as it does upstream."""
    return SECRETS.ref(text_at(secret_ref, "name"), text_at(secret_ref, "namespace"))


def entries_of(spec: Json) -> list[Json]:
    """The object entries of a revision's spec, or of a template's."""
    return [entry for phase in spec.get("phases") or [] for entry in phase.get("objects") or []]


def secrets_named(spec: Json) -> list[Ref]:
    refs = (secret_of(entry["secretRef"]) for entry in entries_of(spec) if "secretRef" in entry)
    return list(dict.fromkeys(refs))


async def read_secrets(source: Source, refs: Iterable[Ref], at_once: int = 8) -> Secrets:
    slots = asyncio.Semaphore(at_once)

    async def read(ref: Ref) -> tuple[Ref, Json | KubeError]:
        async with slots:
            try:
                return ref, await source.get(ref)
            except KubeError as error:
                return ref, error

    return dict(await asyncio.gather(*map(read, refs)))


def manifest_in(secret: Json, secret_ref: Json) -> Json:
    key = text_at(secret_ref, "key")
    place = f"key {key} of {secret_of(secret_ref)}"
    stored = dig(secret, "data", key)
    if stored is None:
        raise BadContent(f"{secret_of(secret_ref)} has no key {key}")
    try:
        data = base64.b64decode(stored)
        if data.startswith(_GZIP):
            data = gunzip(data, place, MAX_MANIFEST_BYTES)
        manifest = _as_go_reads(orjson.loads(data))
    except BadInput:
        limit = MAX_MANIFEST_BYTES // 2**20
        raise BadContent(f"{place} is bad gzip data, or unpacks to over {limit} MiB") from None
    except (binascii.Error, orjson.JSONDecodeError, RecursionError):
        manifest = None
    if not isinstance(manifest, dict):
        raise BadContent(f"{place} is not a JSON object")
    return manifest


def _as_go_reads(value: Any) -> Any:
    """Upstream reads every number in a Secret as a float64, which rounds large integers."""
    if isinstance(value, dict):
        return {key: _as_go_reads(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_as_go_reads(item) for item in value]
    if isinstance(value, int) and abs(value) > 2**53:
        rounded = int(go_float(float(value)))
        return rounded if rounded in INT64 else float(value)
    return value


def resolve_phases(spec: Json, secrets: Secrets) -> list[Phase]:
    """Raises `BadContent`, or the error with which a Secret could not be read."""

    def declared(entry: Json, phase: Json) -> DeclaredObject:
        protection = (spec | phase | entry)["collisionProtection"]
        if "secretRef" not in entry:
            return DeclaredObject(entry["inlineManifest"], protection)
        secret = secrets[secret_of(entry["secretRef"])]
        if isinstance(secret, KubeError):
            raise secret
        return DeclaredObject(manifest_in(secret, entry["secretRef"]), protection, from_secret=True)

    return [
        Phase(phase["name"], tuple(declared(entry, phase) for entry in phase["objects"]))
        for phase in spec["phases"]
    ]


class NoAddress(KubeError):
    """No object could have this name, namespace or API version."""


async def address_of(client: Client, manifest: Json) -> Ref:
    """Raises `NotServed` or `NoAddress` when there can be no such object."""
    try:
        group_path(manifest["apiVersion"])
    except KubeError as error:
        raise NoAddress(f"apiVersion: {error}") from None
    ref = (await client.resolve(manifest["apiVersion"], manifest["kind"])).ref_to(manifest)
    try:
        _ = ref.path
    except KubeError as error:
        raise NoAddress(str(error)) from None
    return ref


def guessed_address(manifest: Json) -> Ref:
    """For naming, in a status, an object whose kind the cluster does not serve."""
    kind = manifest["kind"].lower()
    if kind.endswith("y") and not kind.endswith(("ay", "ey", "oy")):
        plural = kind[:-1] + "ies"
    else:
        plural = kind + ("es" if kind.endswith(("s", "x", "ch", "sh")) else "s")
    group, version = split_api_version(manifest["apiVersion"])
    return Resource(group, version, plural, manifest["kind"]).ref_to(manifest)
