"""What this cluster's OLM v1 can do. The CRD it serves tells more than a version number would."""

from dataclasses import dataclass

from kubyl_kube.cache import Cache
from kubyl_kube.errors import NotServed
from kubyl_kube.kinds import CRDS
from kubyl_kube.objects import Json, dig, mappings_at
from kubyl_tui.olm.v1 import kinds

_ISSUERS = {kinds.SERVICE_CA: "OpenShift's service CA", kinds.CERT_MANAGER: "cert-manager"}


@dataclass(frozen=True)
class Support:
    """None is "could not tell" in every field."""

    installed: bool | None = None
    needs_account: bool | None = None
    watch_namespace: bool | None = None
    webhooks: bool | None = None
    issuer: str | None = None
    """Who can issue a webhook's certificate; empty if nobody."""

    @classmethod
    def of(cls, cache: Cache) -> "Support":
        """From the feeds in `kinds.SUPPORT`, loaded or not."""
        issuer: str | None = next((name for q, name in _ISSUERS.items() if cache[q].objects), None)
        # A dump may just have left a CRD out.
        whole = cache.source.is_complete(CRDS)
        if not issuer and whole and all(cache[query].loaded for query in _ISSUERS):
            issuer = ""
        if crds := cache.objects(kinds.EXTENSION_CRD):
            return cls.from_crd(crds[0], issuer)
        unserved = isinstance(cache[kinds.EXTENSIONS].error, NotServed)
        if unserved or (whole and cache[kinds.EXTENSION_CRD].loaded):
            return cls.standard(issuer)
        return cls(issuer=issuer)

    @classmethod
    def standard(cls, issuer: str | None = None) -> "Support":
        """What a cluster with no OLM v1 would get from upstream's current standard release."""
        return cls(False, needs_account=False, watch_namespace=False, webhooks=True, issuer=issuer)

    @classmethod
    def from_crd(cls, crd: Json, issuer: str | None = None) -> "Support":
        served = next(
            (v for v in mappings_at(crd, "spec", "versions") if v.get("name") == "v1"), {}
        )
        spec = dig(served, "schema", "openAPIV3Schema", "properties", "spec")
        fields, required = dig(spec, "properties"), dig(spec, "required")
        if not (isinstance(fields, dict) and isinstance(required, list)):
            return cls(installed=True, issuer=issuer)
        needs_account, config = "serviceAccount" in required, "config" in fields
        generator = dig(crd, "metadata", "annotations", f"{kinds.GROUP}/generator")
        # Webhooks came in 1.6 with no change to the CRD, so only the marks of 1.8 on prove them.
        recent = (
            not needs_account
            or "progressDeadlineMinutes" in fields
            or (config and generator == "standard")
        )
        return cls(True, needs_account, config, recent or None, issuer)
