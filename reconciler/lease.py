"""Takes and renews the leader-election Lease, and finds other controllers that are running."""

import asyncio
import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from kubyl_kube import kinds
from kubyl_kube.client import Client
from kubyl_kube.errors import KubeError
from kubyl_kube.kinds import LEASES
from kubyl_kube.objects import Json, dig, name_of, namespace_of, parse_time, text_at
from kubyl_kube.source import Source
from reconciler.api import LEASE_NAME, SYSTEM_NAMESPACE
from reconciler.clock import Clock, Mark

UPSTREAM_DEPLOYMENT = "object-controller-controller-manager"
LEASE_FIELDS = f"metadata.name={LEASE_NAME}"
DEPLOYMENT_FIELDS = f"metadata.name={UPSTREAM_DEPLOYMENT}"
LEASE_SECONDS = 137
LEASE = LEASES.ref(LEASE_NAME, SYSTEM_NAMESPACE)
RENEW_SECONDS = 26
TRUST_SECONDS = 75
"""A write may spend 60 s inside the server, and must be over before anyone can take the Lease."""
RELEASE_SECONDS = 0.8


@dataclass(frozen=True)
class ControllerObjects:
    """The Leases and Deployments, in any namespace, that have the names which upstream uses."""

    leases: list[Json]
    deployments: list[Json]


async def read_controller_objects(source: Source) -> ControllerObjects:
    leases, deployments = await asyncio.gather(
        source.list_all(kinds.LEASES, fields=LEASE_FIELDS),
        source.list_all(kinds.DEPLOYMENTS, fields=DEPLOYMENT_FIELDS),
    )
    return ControllerObjects(leases, deployments)


async def running_controller(source: Source, now: datetime | None = None) -> str | None:
    """The running controller's name, or None if none runs. Raises `KubeError` if unknown."""
    found, now = await read_controller_objects(source), now or datetime.now(UTC)
    held = (holder_of(lease) for lease in found.leases if is_held(lease, now))
    return next(held, None) or running_upstream(found.deployments)


def running_upstream(deployments: list[Json]) -> str | None:
    """Leader election is optional upstream, so a ready replica counts even without a Lease."""
    ready = (d for d in deployments if dig(d, "status", "readyReplicas"))
    return next((f"Deployment {namespace_of(d)}/{name_of(d)}" for d in ready), None)


def holder_of(lease: Json) -> str:
    return text_at(lease, "spec", "holderIdentity")


def duration_of(lease: Json) -> float:
    return float(dig(lease, "spec", "leaseDurationSeconds", default=LEASE_SECONDS))


def seconds_left(lease: Json, now: datetime) -> float:
    """Compares the holder's `renewTime` with our clock, so clock skew affects the result."""
    renewed = parse_time(dig(lease, "spec", "renewTime"))
    if not renewed or not holder_of(lease):
        return 0
    return (renewed - now + timedelta(seconds=duration_of(lease))).total_seconds()


def is_held(lease: Json, now: datetime) -> bool:
    return seconds_left(lease, now) > 0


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
            raise LeaseInDoubt("another controller may hold the Lease")

    async def claim(self, current: Json | None) -> None:
        """Takes or renews the Lease. Raises `Conflict` if the Lease has changed since `current`."""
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
        """Clears the holder if that is still us. If the server is slow, the Lease just expires."""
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
    """When another holder's Lease expires. After we see a renewal, only our own clock counts."""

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
