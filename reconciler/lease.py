"""Upstream's Lease: taking it, trusting it, and telling whether someone else's has run out."""

import asyncio
import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from kubyl_kube.client import Client
from kubyl_kube.errors import KubeError
from kubyl_kube.kinds import LEASES
from kubyl_kube.objects import Json, dig, namespace_of, text_at
from reconciler.api import LEASE_NAME, SYSTEM_NAMESPACE
from reconciler.clock import Clock, Mark
from reconciler.rivals import LEASE_SECONDS, duration_of, holder_of, seconds_left

LEASE = LEASES.ref(LEASE_NAME, SYSTEM_NAMESPACE)
RENEW_SECONDS = 26
TRUST_SECONDS = 75
"""A write may spend 60 s inside the server, and must be over before anyone can take the Lease."""
RELEASE_SECONDS = 0.8


class LeaseInDoubt(KubeError):
    """A write was held back, because another controller may be leading."""


class Lease:
    def __init__(self, client: Client, clock: Clock, on_doubt: Callable[[], None]) -> None:
        self.identity = f"kubyl-tui_{socket.gethostname()}_{secrets.token_hex(4)}"
        self._client = client
        self._clock = clock
        self._on_doubt = on_doubt
        self._renewed: Mark | None = None
        self._maybe_ours = False

    @property
    def trusted(self) -> bool:
        return self._renewed is not None and self._clock.since(self._renewed) < TRUST_SECONDS

    def doubt(self) -> None:
        self._renewed = None

    def require(self) -> None:
        """Called just before each write."""
        if not self.trusted:
            self._on_doubt()
            raise LeaseInDoubt("the Lease is in doubt")

    async def claim(self, current: Json | None) -> None:
        """Takes or renews the Lease. Raises `Conflict` if it is no longer as in `current`."""
        asked = self._clock.mark()
        now = self._clock.now().strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec = {
            "holderIdentity": self.identity,
            "leaseDurationSeconds": LEASE_SECONDS,
            "renewTime": now,
        }
        if current is None or holder_of(current) != self.identity:
            transitions = dig(current, "spec", "leaseTransitions", default=-1) + 1
            spec |= {"acquireTime": now, "leaseTransitions": transitions}
        self._maybe_ours = True
        if current is None:
            metadata = {"name": LEASE.name, "namespace": LEASE.namespace}
            await self._client.create(LEASES, {"metadata": metadata, "spec": spec})
        else:
            await self._client.replace(LEASE, current | {"spec": current.get("spec", {}) | spec})
        self._renewed = asked

    async def release(self) -> None:
        """Clears the holder if that is still us. If the server is not quick, the Lease runs out."""
        self.doubt()
        if not self._maybe_ours:
            return
        patch = [
            {"op": "test", "path": "/spec/holderIdentity", "value": self.identity},
            {"op": "replace", "path": "/spec/holderIdentity", "value": ""},
        ]
        with suppress(KubeError, TimeoutError):
            async with asyncio.timeout(RELEASE_SECONDS):
                await self._client.patch(LEASE, patch, "json-patch+json")
            self._maybe_ours = False

    def lost(self) -> None:
        """A fresh read shows another holder, so there is nothing to release."""
        self._maybe_ours = False


@dataclass(frozen=True)
class _ObservedRenewal:
    renewal: tuple[str, str]
    first_seen: Mark
    advanced: bool


class Expiry:
    """Once a Lease has been seen to advance it is timed by our clock alone, so skew is harmless."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._observed: dict[str, _ObservedRenewal] = {}

    def seconds_left(self, lease: Json) -> float:
        namespace = namespace_of(lease)
        if not holder_of(lease):
            self._observed.pop(namespace, None)
            return 0
        renewal = holder_of(lease), text_at(lease, "spec", "renewTime")
        seen = self._observed.get(namespace)
        if seen is None or seen.renewal != renewal:
            seen = _ObservedRenewal(renewal, self._clock.mark(), advanced=seen is not None)
            self._observed[namespace] = seen
        by_our_clock = duration_of(lease) - self._clock.since(seen.first_seen)
        if seen.advanced:
            return by_our_clock
        return min(by_our_clock, seconds_left(lease, self._clock.now()))
