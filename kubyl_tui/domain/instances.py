"""Lists and counts the instances of a CRD."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from kubyl_kube.errors import KubeError
from kubyl_kube.kinds import address_of
from kubyl_kube.objects import Json, dig, key_of, name_of, qualified
from kubyl_kube.source import Source
from kubyl_kube.steps import MOST_NAMED
from kubyl_tui.domain.findings import Unread
from widgets.words import counted


@dataclass(frozen=True)
class InstanceCount:
    crd: str
    instances: int | Unread
    named: tuple[str, ...] = ()
    """The first few."""
    with_finalizers: int = 0

    def __str__(self) -> str:
        if isinstance(self.instances, Unread):
            return f"{self.crd}: its instances could not be counted ({self.instances.why})"
        more = ", …" if self.instances > len(self.named) else ""
        named = f" ({', '.join(self.named)}{more})" if self.named else ""
        return f"{self.crd}: {counted(self.instances, 'instance')}{named}"


async def instance_pages(
    source: Source, crd: Json, namespace: str = ""
) -> AsyncIterator[list[Json] | Unread]:
    """A failure comes as the last page. No namespace means all."""
    if not (resource := address_of(crd)):
        yield Unread(f"{name_of(crd)} serves no version")
        return
    try:
        async for page in source.pages(resource, namespace):
            yield page
    except KubeError as error:
        where = f"the namespace {namespace}" if namespace else "all namespaces"
        yield Unread.of(error, f"list {resource} in {where}")


async def instances_of(source: Source, crd: Json, namespace: str = "") -> list[Json] | Unread:
    found: list[Json] = []
    async for page in instance_pages(source, crd, namespace):
        if isinstance(page, Unread):
            return page
        found += page
    return found


async def count_instances(source: Source, crd: Json) -> InstanceCount:
    """Holds one page at a time."""
    total = with_finalizers = 0
    named: list[str] = []
    async for page in instance_pages(source, crd):
        if isinstance(page, Unread):
            return InstanceCount(name_of(crd), page)
        total += len(page)
        with_finalizers += sum(bool(dig(obj, "metadata", "finalizers")) for obj in page)
        named += [qualified(*key_of(obj)) for obj in page[: MOST_NAMED - len(named)]]
    return InstanceCount(name_of(crd), total, tuple(named), with_finalizers)
