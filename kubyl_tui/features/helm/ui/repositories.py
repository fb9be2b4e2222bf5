"""The user's repositories. These are helm's files on this machine; no cluster is touched."""

from collections.abc import Awaitable, Callable

from kubyl_tui.features.helm import repositories
from kubyl_tui.features.helm.program import Helm
from kubyl_tui.features.helm.repositories import REPOSITORIES, ChartRepository, Repositories
from kubyl_tui.shell.actions import Action
from kubyl_tui.shell.forms import Field, Values, ask, waiting_for
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.live_screen import open_pane
from kubyl_tui.shell.pane import Pane
from widgets.confirm import ConfirmDialog
from widgets.details import Block, Card
from widgets.words import counted

_LOGIN = {
    "user": Field("User"),
    "password": Field("Password", "helm saves it in its own files", secret=True),
}


async def _with_helm(
    host: Host, doing: str, done: str, work: Callable[..., Awaitable[None]], *arguments: str
) -> None:
    async def run() -> None:
        try:
            await work(await Helm.find(), *arguments)
        finally:
            host.reload([Repositories])

    await waiting_for(host, run, doing)
    host.tell(done)


async def _add(host: Host, row: None) -> None:
    async def attempt(typed: Values) -> None:
        done = f"Added {typed['name']}."
        given = [typed[name] for name in form]
        await _with_helm(
            host, "Fetching the repository's index…", done, repositories.add_repository, *given
        )

    form = {"name": Field("Name"), "url": Field("URL", "Where its index.yaml is"), **_LOGIN}
    await ask(host, "Add a repository", form, {}, attempt, submit="add")


async def _log_in(host: Host, row: None) -> None:
    async def attempt(typed: Values) -> None:
        given = [typed[name] for name in form]
        await _with_helm(host, "Logging in…", "Logged in.", repositories.log_in, *given)

    form = {"host": Field("Registry", "Its host, and port if any"), **_LOGIN}
    await ask(host, "Log in to an OCI registry", form, {}, attempt, submit="log in")


async def _update(host: Host, repository: ChartRepository) -> None:
    name, work = repository.name, repositories.update_repositories
    await _with_helm(host, f"Updating {name}…", f"Updated {name}.", work, name)


async def _update_all(host: Host, repository: ChartRepository) -> None:
    await _with_helm(
        host, "Updating…", "Updated every repository.", repositories.update_repositories
    )


async def _remove(host: Host, repository: ChartRepository) -> None:
    name, work = repository.name, repositories.remove_repository
    card = Card(
        repository.url, ["helm forgets the repository and its login. Releases are not touched."]
    )
    if await host.show(ConfirmDialog(f"Remove repository {name}", [card], where="this machine")):
        await _with_helm(host, f"Removing {name}…", f"Removed {name}.", work, name)


def _details(host: Host, repository: ChartRepository) -> list[Block]:
    count = sum(offer.repository == repository.name for offer in Repositories.of(host.cache).offers)
    return [
        Card(repository.name, [repository.url, f"{counted(count, 'chart')} in its saved index."])
    ]


_PANE: Pane[ChartRepository] = Pane(
    REPOSITORIES,
    _details,
    documents=None,
    actions=(
        Action("helm.repository_update", "u", "Update", _update, "Fetch its index again"),
        Action("helm.repository_update_all", "ctrl+u", "Update all", _update_all),
        Action("helm.repository_remove", "ctrl+d", "Remove", _remove),
    ),
    tab_actions=(
        Action("helm.repository_add", "n", "Add", _add),
        Action("helm.registry_login", "ctrl+l", "Log in", _log_in, "To an OCI registry"),
    ),
)


async def manage(host: Host) -> None:
    await open_pane(host, "Repositories", _PANE)
