"""Finds out who else reconciles: a holder of the Lease, or upstream's Deployment."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from kubyl_kube import kinds
from kubyl_kube.objects import Json, dig, name_of, namespace_of, parse_time, text_at
from kubyl_kube.source import Source
from reconciler.api import LEASE_NAME

UPSTREAM_DEPLOYMENT = "object-controller-controller-manager"
LEASE_FIELDS = f"metadata.name={LEASE_NAME}"
DEPLOYMENT_FIELDS = f"metadata.name={UPSTREAM_DEPLOYMENT}"
LEASE_SECONDS = 137


@dataclass(frozen=True)
class Signs:
    """What has the Lease's name or upstream's, in any namespace."""

    leases: list[Json]
    deployments: list[Json]


async def read_signs(source: Source) -> Signs:
    leases, deployments = await asyncio.gather(
        source.list_all(kinds.LEASES, fields=LEASE_FIELDS),
        source.list_all(kinds.DEPLOYMENTS, fields=DEPLOYMENT_FIELDS),
    )
    return Signs(leases, deployments)


async def running_controller(source: Source, now: datetime | None = None) -> str | None:
    """Who reconciles now, or None when surely nobody. Raises `KubeError` when it cannot tell."""
    signs, now = await read_signs(source), now or datetime.now(UTC)
    held = (holder_of(lease) for lease in signs.leases if is_held(lease, now))
    return next(held, None) or running_upstream(signs.deployments)


def running_upstream(deployments: list[Json]) -> str | None:
    """Upstream elects a leader only when told to, so a ready replica counts with no Lease."""
    ready = (d for d in deployments if dig(d, "status", "readyReplicas"))
    return next((f"Deployment {namespace_of(d)}/{name_of(d)}" for d in ready), None)


def holder_of(lease: Json) -> str:
    return text_at(lease, "spec", "holderIdentity")


def duration_of(lease: Json) -> float:
    return float(dig(lease, "spec", "leaseDurationSeconds", default=LEASE_SECONDS))


def seconds_left(lease: Json, now: datetime) -> float:
    """By the holder's clock and ours, which may not agree."""
    renewed = parse_time(dig(lease, "spec", "renewTime"))
    if not renewed or not holder_of(lease):
        return 0
    return (renewed - now + timedelta(seconds=duration_of(lease))).total_seconds()


def is_held(lease: Json, now: datetime) -> bool:
    return seconds_left(lease, now) > 0
