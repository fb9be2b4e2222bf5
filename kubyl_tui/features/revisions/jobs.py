"""Jobs that delete themselves. A revision makes a missing object again, so they never stop."""

from collections.abc import Iterable

from kubyl_kube.objects import Identity, Json, dig, group_kind

TTL = "ttlSecondsAfterFinished"


def repeats(manifest: Json) -> bool:
    return group_kind(manifest) == ("batch", "Job") and dig(manifest, "spec", TTL) is not None


def repeating_jobs(manifests: Iterable[Json]) -> list[str]:
    return [
        f"{Identity.of(job)} runs again and again: {TTL} deletes the finished Job, and the revision"
        " then creates it anew. Remove that field from the template."
        for job in filter(repeats, manifests)
    ]
