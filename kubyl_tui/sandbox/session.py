"""Starts the sandbox and fills it."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from kubyl_kube.client import Client
from kubyl_kube.dump import Dump
from kubyl_kube.kinds import CRDS, NAMESPACES, SERVICE_ACCOUNTS
from kubyl_kube.objects import name_of, new
from kubyl_tui.sandbox import extension_stand_in, stand_in
from kubyl_tui.sandbox.chart_repository import private_helm
from kubyl_tui.sandbox.control_plane import ControlPlane
from kubyl_tui.sandbox.crds import olm_crds
from kubyl_tui.sandbox.loader import backdate, load_objects
from kubyl_tui.sandbox.programs import KUBERNETES, ensure_helm, ensure_programs, supported
from kubyl_tui.sandbox.sample_extensions import extension_crds
from kubyl_tui.sandbox.samples import BLOCKED, all_samples
from kubyl_tui.shell.session import Session
from reconciler import api, crds

StandIn = Callable[[], Awaitable[None]]


@contextmanager
def sandbox_session(
    namespace: str = "", *, read_only: bool = False
) -> Iterator[tuple[Session, StandIn | None]]:
    """A session, and the stand-in that must run beside it."""
    if not supported():
        dump = Dump(all_samples(datetime.now(UTC)), version=f"v{KUBERNETES}.0")
        note = "The live sandbox needs Linux on x86-64. This is its content, read-only."
        session = Session(dump, "samples", namespace, locked=True, sandbox=note, opens_on=BLOCKED)
        yield session, None
        return
    programs, helm = ensure_programs(), ensure_helm()
    print("Starting the sandbox…", file=sys.stderr)
    with ControlPlane(programs) as plane, private_helm(helm, plane.folder):
        asyncio.run(fill(plane))
        session = Session.connect(plane.target, namespace, locked=read_only)
        session.reconcile, session.opens_on = True, BLOCKED
        session.sandbox = f"OLM is a stand-in here · KUBECONFIG={plane.kubeconfig}"

        async def play() -> None:
            # The stand-in has its own connection, so that it keeps writing in read-only mode.
            client = Client.connect(plane.target)
            await asyncio.gather(stand_in.run(client), extension_stand_in.run(client))

        yield session, play


async def fill(plane: ControlPlane) -> None:
    objects = all_samples(datetime.now(UTC))
    for obj in objects:
        if obj["kind"] in (api.DEPLOYMENTS.kind, api.OBJECT_SETS.kind):
            del obj["status"]
    # The first review comes before their controller has started, and admission would wait for it.
    homes = (name_of(obj) for obj in objects if obj["kind"] == NAMESPACES.kind)
    objects += [new(SERVICE_ACCOUNTS, "default", home) for home in dict.fromkeys(homes)]
    definitions = [*olm_crds(), *crds.manifests(), *extension_crds()]
    client = Client.connect(plane.target)
    try:
        await load_objects(client, [*definitions, *objects], apply=True)
        served = (each for each in definitions if each["kind"] == CRDS.kind)
        await asyncio.gather(*(backdate(client, each) for each in served))
    finally:
        await client.close()
    plane.start_controllers()
