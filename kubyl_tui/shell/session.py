"""One cluster or dump, with the guards that apply to it."""

import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Self

from kubyl_kube.cache import Cache
from kubyl_kube.client import Client, client_of
from kubyl_kube.errors import BadInput, ReadOnly
from kubyl_kube.kubeconfig import Context, Kubeconfig, Target
from kubyl_kube.source import Source
from kubyl_tui.domain.findings import shorten
from kubyl_tui.shell.settings import Settings
from widgets.plain import plain


def chosen(patterns: Iterable[str], names: Sequence[str]) -> list[str]:
    """In the order asked for. A pattern that finds nothing may hide a cluster, so it is refused."""
    found: list[str] = []
    for pattern in patterns:
        matching = [pattern] if pattern in names else [n for n in names if fnmatchcase(n, pattern)]
        if not matching:
            known = shorten(", ".join(names), 300) or "none"
            raise BadInput(f"no context matches {shorten(pattern)!r}; the kubeconfig has: {known}")
        found += matching
    return list(dict.fromkeys(found))


@dataclass
class Session:
    """`async with Session.from_args(args) as session:` closes the connection afterwards."""

    source: Source
    name: str
    """The context's name, or the dump's."""
    namespace: str = ""
    """Empty for all."""
    prod: bool = False
    reconcile: bool = False
    """The user has asked for the embedded reconciler."""
    locked: bool = False
    """Read-only for this run, whatever the context's mark becomes."""
    sandbox: str = ""
    """In the sandbox, what the user should know about it."""
    opens_on: str = ""
    """The name of the row that the cursor starts on."""
    opens_with: str = ""
    """The id of an action to run on that row, once the list has been read."""
    contexts: tuple[str, ...] = ()
    """The names and globs of the contexts that the user picked for the fleet."""
    pull_secrets: bool = False
    """The user has asked that images be pulled with the cluster's pull secrets."""
    accept: str = ""
    """As `--accept` gives it, with the files that the app has written since."""

    @classmethod
    def from_args(cls, args: Namespace) -> Self:
        if args.dump:
            return cls.of_dump(args.dump, args.namespace)
        target = Target(args.kubeconfig, args.context, args.as_user, tuple(args.as_groups))
        if args.contexts:
            config = Kubeconfig(args.kubeconfig)
            first = chosen(args.contexts, config.context_names)[0]
            target = replace(target, context=args.context or config.current or first)
        session = cls.connect(target, args.namespace, locked=args.read_only)
        session.contexts, session.pull_secrets = args.contexts, args.pull_secrets
        return session

    @classmethod
    def of_dump(cls, path: Path, namespace: str = "") -> Self:
        from kubyl_tui.shell.opening import dump_name, open_dump

        dump = open_dump(path)
        return cls(dump, dump_name(path), namespace or dump.namespace, locked=True)

    @classmethod
    def connect(
        cls,
        target: Target,
        namespace: str = "",
        *,
        locked: bool = False,
        context: Context | None = None,
    ) -> Self:
        settings = Settings.load()
        client = Client.connect(target, context=context)
        context = client.context
        client.transport.read_only = locked or settings.applies("read_only", context)
        prod, reconcile = settings.applies("prod", context), settings.applies("reconcile", context)
        return cls(client, context.name, namespace, prod, reconcile, locked)

    @property
    def client(self) -> Client | None:
        """None for a dump."""
        return client_of(self.source)

    @property
    def read_only(self) -> bool:
        return not self.client or self.client.transport.read_only

    @classmethod
    def of(cls, cache: Cache) -> "Session":
        session: Session = cache.shared[Session]
        return session

    def new_cache(self) -> Cache:
        cache = Cache(self.source, self.namespace)
        cache.shared[Session] = self
        return cache

    def writer(self) -> Client:
        """The client to make a plan with."""
        if not self.client:
            raise ReadOnly("a dump is read-only")
        if self.read_only:
            raise ReadOnly(f"context {self.name!r} is read-only")
        return self.client

    def new_guards(self) -> list[str]:
        """Marks that were put on the cluster since connecting, for writes long after a preview."""
        settings, context = Settings.load(), self.writer().context
        if settings.applies("read_only", context):
            return [f"context {context.name!r} is now marked read-only"]
        if settings.applies("prod", context) and not self.prod:
            return [f"context {context.name!r} is now marked PROD"]
        return []

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.source.close()
        for problem in self.source.skipped:
            print(f"kubyl-tui: not read: {plain(problem)}", file=sys.stderr)
