"""The clusters that a command or a rollout is about, each with its own connection and guards."""

import asyncio
import resource
from argparse import Namespace
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace

from kubyl_kube.client import client_of
from kubyl_kube.errors import ApiError, KubeError, NotInDump, Unreachable
from kubyl_kube.exec_plugin import Terminal
from kubyl_kube.kubeconfig import Context, Kubeconfig, Target
from kubyl_kube.source import Source
from kubyl_tui.shell.session import Session, chosen

ANSWER_SECONDS = 10.0
LOGIN_SECONDS = 30.0
"""In place of that, where a credential plugin has to run first."""
FILES_FOR_EACH = 48


def allow_open_files(clusters: int) -> None:
    """Each watch and request holds a socket, and a shell's usual limit can be as low as 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = FILES_FOR_EACH * clusters + 256
    if 0 <= soft < wanted:
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard)
        )


def patience(source: Source) -> tuple[float, Unreachable]:
    """How long to wait for a first answer, and what it means if none comes."""
    if (client := client_of(source)) and "exec" in client.context.user:
        return LOGIN_SECONDS, Unreachable(f"no login or no answer in {LOGIN_SECONDS:g} s")
    return ANSWER_SECONDS, Unreachable(f"no answer in {ANSWER_SECONDS:g} s")


async def await_answer(source: Source) -> None:
    """So that one hung server does not hold up a report on all the others."""
    seconds, silence = patience(source)
    try:
        with suppress(ApiError, NotInDump):
            await asyncio.wait_for(source.server_version(), seconds)
    except TimeoutError:
        raise silence from None


def connect(target: Target, context: Context, namespace: str, *, locked: bool) -> Session:
    target = replace(target, context=context.name)
    session = Session.connect(target, namespace, locked=locked, context=context)
    assert session.client
    # A plugin with the terminal would stop the event loop, and every other cluster with it.
    session.client.transport.terminal = Terminal(available=False)
    return session


@asynccontextmanager
async def sessions_for(args: Namespace) -> AsyncIterator[dict[str, Session | KubeError]]:
    """By name, in the order asked for. Without `--contexts`, the one cluster or dump."""
    async with AsyncExitStack() as opened:
        if not args.contexts:
            session = await opened.enter_async_context(Session.from_args(args))
            yield {session.name: session}
            return
        config = Kubeconfig(args.kubeconfig)
        target = Target(args.kubeconfig, "", args.as_user, tuple(args.as_groups))
        found: dict[str, Session | KubeError] = {}
        for name in chosen(args.contexts, config.context_names):
            try:
                context = config.context(name)
            except KubeError as error:
                found[name] = error
            else:
                session = connect(target, context, args.namespace, locked=args.read_only)
                found[name] = await opened.enter_async_context(session)
        allow_open_files(len(found))
        yield found
