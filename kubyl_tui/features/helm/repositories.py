"""The user's chart repositories, and the charts in their indexes, as helm keeps them."""

import asyncio
import re
from typing import NamedTuple

import orjson

from kubyl_kube.cache import Cache
from kubyl_kube.errors import BadInput, KubeError
from kubyl_kube.objects import Json, mappings_at, text_at
from kubyl_tui.features.helm.program import LOGIN_IN_URL, Helm, HelmError, positional
from kubyl_tui.shell.subjects import Column, Lookup, Subject

_NOT_UPDATED = re.compile(r"Unable to get an update from the .*\n.*")


class ChartRepository(NamedTuple):
    name: str
    url: str


class ChartVersion(NamedTuple):
    """One version of a chart in a repository."""

    reference: str
    version: str
    app_version: str
    description: str

    @property
    def repository(self) -> str:
        return self.reference.partition("/")[0]

    @property
    def name(self) -> str:
        return self.reference.partition("/")[2]


def check_no_password(address: str) -> None:
    if LOGIN_IN_URL.search(address.replace(" ", "")):
        raise BadInput("Take the user and password out of the address: a command line is public.")


async def _listed(helm: Helm, *arguments: str) -> list[Json]:
    try:
        output = await helm.run([*arguments, "--output=json"])
    except HelmError as error:
        if str(error).startswith("no repositories"):
            return []
        raise
    try:
        return mappings_at(orjson.loads(output))
    except orjson.JSONDecodeError:
        raise HelmError(f"helm {arguments[0]} did not print JSON") from None


async def repositories(helm: Helm) -> list[ChartRepository]:
    listed = await _listed(helm, "repo", "list")
    if not listed:
        # `repo list` takes a file that it cannot read for an empty one, and `repo update` does
        # not. No repository can have this name, so nothing is fetched.
        try:
            await helm.run(["repo", "update", "/"])
        except HelmError as error:
            if not str(error).startswith("no repositories"):
                raise
    return [
        ChartRepository(text_at(each, "name"), LOGIN_IN_URL.sub("", text_at(each, "url")))
        for each in listed
    ]


async def _search(helm: Helm, *arguments: str) -> list[ChartVersion]:
    fields = ("name", "version", "app_version", "description")
    found = await _listed(helm, "search", "repo", *arguments)
    return [ChartVersion(*(text_at(each, field) for field in fields)) for each in found]


async def newest_offers(helm: Helm) -> list[ChartVersion]:
    """Each chart's newest stable version. It reads saved indexes, and contacts no host."""
    return await _search(helm)


async def versions_of(helm: Helm, name: str) -> list[ChartVersion]:
    """Every version of the charts of that name, newest first within each repository."""
    found = await _search(helm, "--versions", "--devel", positional(name, "a chart's name"))
    return [offer for offer in found if offer.name == name]


async def add_repository(helm: Helm, name: str, url: str, user: str, password: str) -> None:
    check_no_password(url)
    if url.startswith("oci://"):
        raise BadInput("A registry is not added: give its oci:// address when you install.")
    arguments = ["repo", "add", positional(name, "a name"), positional(url, "a URL")]
    await helm.run([*arguments, *_login(user, password)], stdin=password, secrets=[password])


async def update_repositories(helm: Helm, *names: str) -> None:
    """Only helm's output tells why an update failed, and Helm 3 exits with 0 all the same."""
    try:
        output = await helm.run(["repo", "update", *(positional(name, "a name") for name in names)])
    except HelmError as error:
        if not _NOT_UPDATED.search(output := error.output):
            raise
    if failed := _NOT_UPDATED.findall(output):
        raise HelmError(LOGIN_IN_URL.sub("", "\n".join(failed)))


async def remove_repository(helm: Helm, name: str) -> None:
    await helm.run(["repo", "remove", positional(name, "a name")])


async def log_in(helm: Helm, host: str, user: str, password: str) -> None:
    if not user:
        raise BadInput("Give a user.")
    host = positional(host.removeprefix("oci://").partition("/")[0], "a registry's host")
    check_no_password(f"oci://{host}")
    arguments = ["registry", "login", host, *_login(user, password)]
    await helm.run(arguments, stdin=password, secrets=[password])


def _login(user: str, password: str) -> list[str]:
    if bool(user) != bool(password):
        raise BadInput("Give both a user and a password, or neither.")
    return [f"--username={positional(user, 'a user')}", "--password-stdin"] if user else []


class Repositories(Lookup):
    """What the user's repositories offer, by the indexes that helm has saved."""

    def __init__(self, cache: Cache) -> None:
        super().__init__(cache)
        self.loading = "Asking helm…"
        self.repositories: list[ChartRepository] = []
        self.offers: list[ChartVersion] = []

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


CHARTS: Subject[ChartVersion] = Subject(
    rows=lambda cache: Repositories.of(cache).offers,
    key=lambda offer: offer.reference,
    columns=(
        Column("Name", lambda offer: offer.reference),
        Column("Version", lambda offer: offer.version),
        Column("App", lambda offer: offer.app_version, optional=True),
        Column("Description", lambda offer: offer.description),
    ),
    empty="No charts.\nPress e to add a repository, or o to open a chart by its address.",
    lookups=(Repositories,),
)

REPOSITORIES: Subject[ChartRepository] = Subject(
    rows=lambda cache: Repositories.of(cache).repositories,
    key=lambda repository: repository.name,
    columns=(
        Column("Name", lambda repository: repository.name),
        Column("URL", lambda repository: repository.url),
    ),
    empty="No repositories.\nPress n to add one.",
    lookups=(Repositories,),
)
