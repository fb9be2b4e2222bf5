"""Puts large manifests, and Secrets, in immutable Secrets that are named by their content."""

import base64
import gzip
import hashlib
import json
import re
from collections.abc import Mapping, Sequence

from kubyl_kube.changes import Create, Seen
from kubyl_kube.errors import BadInput, KubeError, NotServed
from kubyl_kube.kinds import NAMESPACES, SECRETS
from kubyl_kube.objects import Identity, Json, Ref, dig, name_of, new, text_at
from kubyl_kube.source import Source
from kubyl_tui.domain.masking import is_secret
from kubyl_tui.features.revisions.revision import EXTENSION_REVISIONS, entries_in
from reconciler import api
from reconciler.content import manifest_in

KIB = 1024
LARGEST_INLINE = 16 * KIB
INLINE_BUDGET = 256 * KIB
"""With a thousand references and the status, a revision then stays well inside etcd's limit."""
LARGEST_STORED = 1000 * KIB
LARGEST_OBJECT = 1536 * KIB
"""What etcd takes by default."""
STORED_FOR_LABEL = "kubyl-tui/stored-for"


def _encoded(manifest: Json) -> bytes:
    try:
        compact = json.dumps(
            manifest, sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False
        )
        return compact.encode()
    except ValueError as error:
        raise BadInput(f"{Identity.of(manifest)}: {error}") from None


def pack(deployment: str, phases: Mapping[str, Sequence[Json]]) -> tuple[list[Json], list[Json]]:
    """A template's phases, and the Secrets that they refer to."""
    encoded = {Identity.of(m): _encoded(m) for manifests in phases.values() for m in manifests}
    inline, spent = set(), 0
    for identity in sorted(encoded, key=lambda identity: len(encoded[identity])):
        spent += len(encoded[identity])
        if len(encoded[identity]) <= LARGEST_INLINE and spent <= INLINE_BUDGET:
            inline.add(identity)
    secrets = []

    def entry(manifest: Json) -> Json:
        identity = Identity.of(manifest)
        if identity in inline and not is_secret(manifest):
            return {"type": "InlineManifest", "inlineManifest": manifest}
        secrets.append(_secret(deployment, identity, encoded[identity]))
        return {"type": "SecretReference", "secretRef": _reference(secrets[-1])}

    packed = [{"name": name, "objects": list(map(entry, phases[name]))} for name in phases]
    return packed, secrets


def _secret(deployment: str, identity: Identity, content: bytes) -> Json:
    stored = gzip.compress(content, 6, mtime=0) if len(content) > LARGEST_INLINE else content
    if len(content) > LARGEST_OBJECT or len(stored) > LARGEST_STORED:
        raise BadInput(f"{identity} is {len(content) // KIB:,} KiB, too large for etcd to hold")
    key = re.sub(r"[^-.\w]", "-", f"{identity.kind}.{identity.name}", flags=re.ASCII)[:253]
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {
            "name": f"{deployment}-{hashlib.sha256(content).hexdigest()[:20]}",
            "namespace": api.SYSTEM_NAMESPACE,
            "labels": {STORED_FOR_LABEL: deployment},
        },
        "type": api.CONTENT_SECRET_TYPE,
        "immutable": True,
        "data": {key: base64.b64encode(stored).decode()},
    }


def _reference(secret: Json) -> Json:
    [key] = secret["data"]
    return {"name": name_of(secret), "namespace": api.SYSTEM_NAMESPACE, "key": key}


async def storing(source: Source, secrets: Sequence[Json]) -> tuple[list[Create], list[Seen]]:
    """The steps that make the Secrets which are missing, and those that are there already."""
    missing, present = [], []
    for secret in secrets:
        found, reference = await source.find(SECRETS.ref_to(secret)), _reference(secret)
        if found is None:
            missing.append(secret)
        elif found.get("immutable") and manifest_in(found, reference) == manifest_in(
            secret, reference
        ):
            present.append(Seen.of(SECRETS, found))
        else:
            raise KubeError(f"{SECRETS.ref_to(secret)} exists, but is mutable or has other content")
    if not missing or await source.find(NAMESPACES.ref(api.SYSTEM_NAMESPACE)):
        return [Create(SECRETS, secret) for secret in missing], present
    home = new(NAMESPACES, api.SYSTEM_NAMESPACE)
    later = (Create(SECRETS, secret, needs_earlier_step=True) for secret in missing)
    return [Create(NAMESPACES, home), *later], present


async def unused_secrets(source: Source) -> list[Json]:
    """Secrets made here that nothing refers to."""
    # Secrets are listed first: one made later than its users were read would wrongly seem unused.
    stored = await source.list_all(SECRETS, api.SYSTEM_NAMESPACE, labels=STORED_FOR_LABEL)
    used = await secrets_in_use(source)
    return [secret for secret in stored if SECRETS.ref_to(secret) not in used]


async def secrets_in_use(source: Source) -> dict[Ref, Ref]:
    """Each Secret that a template or revision refers to, with one that does."""
    used = {}
    for resource in (api.DEPLOYMENTS, api.OBJECT_SETS, EXTENSION_REVISIONS):
        try:
            objects = await source.list_all(resource)
        except NotServed:
            continue
        for obj in objects:
            spec = dig(obj, "spec", "template", "spec") or dig(obj, "spec", default={})
            for ref in filter(None, (entry.secret_ref for entry in entries_in(spec))):
                # Upstream documents an omitted namespace as meaning its own.
                namespace = text_at(ref, "namespace") or api.SYSTEM_NAMESPACE
                used[SECRETS.ref(text_at(ref, "name"), namespace)] = resource.ref_to(obj)
    return used
