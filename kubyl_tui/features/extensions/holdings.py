"""An extension's CRDs and their instances, which go when it, or a bundle that had them, goes."""

from collections.abc import Sequence
from dataclasses import dataclass

from kubyl_kube.errors import KubeError
from kubyl_kube.kinds import CRDS, address_of
from kubyl_kube.objects import dig, key_of, qualified
from kubyl_kube.source import Source
from kubyl_kube.steps import MOST_NAMED, several_at_once
from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.findings import Unread
from kubyl_tui.domain.reading import attempt
from kubyl_tui.olm.bundles.shapes import well_formed
from kubyl_tui.olm.v1.extension import Extension
from widgets.words import counted


@dataclass(frozen=True)
class Holding:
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


async def owned_crds(source: Source, extension: Extension) -> list[Crd] | Unread:
    async def read() -> list[Crd]:
        found = await source.list_all(CRDS, labels=extension.owner_labels)
        if not found and not source.is_complete(CRDS):
            raise KubeError("the dump holds none of its CRDs")
        return [Crd.of(well_formed(obj, "its CRD")) for obj in found]

    return await attempt(read(), f"list {CRDS}")


async def holdings(source: Source, crds: Sequence[Crd]) -> list[Holding]:
    """Those with the most to lose first."""
    found = await several_at_once(crds, lambda crd: _count(source, crd))
    return sorted(found, key=lambda each: (each.instances == 0, each.crd))


async def _count(source: Source, crd: Crd) -> Holding:
    if not (resource := address_of({"spec": crd.spec})):
        return Holding(crd.name, Unread("it serves no version"))
    total = with_finalizers = 0
    named: list[str] = []
    try:
        async for page in source.pages(resource):
            total += len(page)
            with_finalizers += sum(bool(dig(obj, "metadata", "finalizers")) for obj in page)
            named += [qualified(*key_of(obj)) for obj in page[: MOST_NAMED - len(named)]]
    except KubeError as error:
        return Holding(crd.name, Unread.of(error, f"list {crd.name} in all namespaces"))
    return Holding(crd.name, total, tuple(named), with_finalizers)


def beyond(now: Sequence[Holding] | Unread, shown: Sequence[Holding] | Unread) -> list[str]:
    """What would be lost now that the user was not told of."""
    if isinstance(shown, Unread):
        return []
    if isinstance(now, Unread):
        return [f"its CRDs can no longer be listed: {now.why}"]
    told = {each.crd: each.instances for each in shown}

    def was_told(each: Holding) -> bool:
        before = told.get(each.crd, -1)
        if isinstance(before, Unread):
            return True
        return isinstance(each.instances, int) and each.instances <= before

    return [f"now {each}" for each in now if not was_told(each)]
