"""What goes with an extension, or with the objects that its next bundle drops."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from kubyl_kube.kinds import CRDS, NAMESPACES
from kubyl_kube.objects import Json, group_kind, labels_of, name_of, new
from kubyl_kube.source import Source
from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.deletion import NAMESPACE, Account, account_for
from kubyl_tui.domain.findings import Unread
from kubyl_tui.domain.instances import InstanceCount
from kubyl_tui.domain.reading import attempt
from kubyl_tui.features.lookahead.v1.entry_checks import kind_of
from kubyl_tui.features.lookahead.v1.holdings import beyond, holdings, owned_crds
from kubyl_tui.olm.v1 import kinds
from kubyl_tui.olm.v1.extension import Extension


@dataclass(frozen=True)
class Removal:
    """Of a whole extension."""

    holdings: Sequence[InstanceCount] | Unread
    namespaces: list[str] = field(default_factory=list)
    """The namespaces that will be deleted. OLM v1 makes and owns one when the spec names none."""
    account: Account = field(default_factory=Account)

    def beyond(self, shown: "Removal") -> list[str]:
        more = [name for name in self.namespaces if name not in shown.namespaces]
        return [
            *(f"Namespace {name} would be deleted too" for name in more),
            *beyond(self.holdings, shown.holdings),
            *self.account.beyond(shown.account),
        ]


async def removal_of(source: Source, extension: Extension) -> Removal:
    crds = await owned_crds(source, extension)
    known = [] if isinstance(crds, Unread) else crds
    listed = await attempt(
        source.list_all(NAMESPACES, labels=extension.owner_labels), f"list {NAMESPACES}"
    )
    # If Namespaces cannot be listed, the account says so.
    owned = [] if isinstance(listed, Unread) else listed
    given = [new(NAMESPACES, extension.namespace)] if extension.namespace else []
    account = await taken_along(source, extension, known, [extension.obj, *owned], given)
    going = [*owned, *(loss.obj for loss in account.losses if group_kind(loss.obj) == NAMESPACE)]
    counts = crds if isinstance(crds, Unread) else await holdings(source, crds)
    return Removal(counts, list(map(name_of, going)), account)


async def taken_along(
    source: Source,
    extension: Extension,
    crds: Sequence[Crd],
    others: Iterable[Json] = (),
    staying: Iterable[Json] = (),
) -> Account:
    """Leaves out the instances of `crds`, which their holdings count."""

    def is_its_own(obj: Json) -> bool:
        return labels_of(obj).get(kinds.OWNER_NAME_LABEL) == extension.name

    deleted = [*(new(CRDS, crd.name) for crd in crds), *others]
    account = await account_for(source, deleted, staying=staying, foreseen=is_its_own)
    counted = set(map(kind_of, crds))
    return replace(account, losses=[x for x in account.losses if x.identity[:2] not in counted])
