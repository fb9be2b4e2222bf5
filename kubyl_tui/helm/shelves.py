"""The rows of the chart browser and of the list of repositories."""

import asyncio

from kubyl_kube.cache import Cache
from kubyl_kube.errors import KubeError
from kubyl_tui.helm.program import Helm
from kubyl_tui.helm.repositories import Offer, Repository, newest_offers, repositories
from kubyl_tui.subjects import Column, Lookup, Subject


class Shelves(Lookup):
    """What the user's repositories offer, by the indexes that helm has saved."""

    def __init__(self, cache: Cache) -> None:
        super().__init__(cache)
        self.loading = "Asking helm…"
        self.repositories: list[Repository] = []
        self.offers: list[Offer] = []

    async def catch_up(self) -> None:
        if self.loading:
            await self.reload()

    async def reload(self) -> None:
        try:
            await self._ask_helm()
            self.failures = []
        except KubeError as error:
            # A raised error would be forgotten at the next `catch_up`, which asks nothing.
            self.failures = [str(error)]
        self.loading = ""
        self.changed()

    async def _ask_helm(self) -> None:
        helm = await Helm.find()
        self.repositories, self.offers = await asyncio.gather(
            repositories(helm), newest_offers(helm)
        )
        stocked = {offer.repository for offer in self.offers}
        bare = ", ".join(each.name for each in self.repositories if each.name not in stocked)
        self.notes = (
            [f"No chart is known from {bare}; its index may need an update."] if bare else []
        )


CHARTS: Subject[Offer] = Subject(
    rows=lambda cache: Shelves.of(cache).offers,
    key=lambda offer: offer.reference,
    columns=(
        Column("Name", lambda offer: offer.reference),
        Column("Version", lambda offer: offer.version),
        Column("App", lambda offer: offer.app_version, optional=True),
        Column("Description", lambda offer: offer.description),
    ),
    empty="No charts.\nPress e to add a repository, or o to open a chart by its address.",
    lookups=(Shelves,),
)

REPOSITORIES: Subject[Repository] = Subject(
    rows=lambda cache: Shelves.of(cache).repositories,
    key=lambda repository: repository.name,
    columns=(
        Column("Name", lambda repository: repository.name),
        Column("URL", lambda repository: repository.url),
    ),
    empty="No repositories.\nPress a to add one.",
    lookups=(Shelves,),
)
