"""Starts the sandbox and fills it."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from kubyl_kube.client import Client
from kubyl_kube.dump import Dump
from kubyl_tui.sandbox import stand_in
from kubyl_tui.sandbox.control_plane import ControlPlane
from kubyl_tui.sandbox.crds import olm_crds
from kubyl_tui.sandbox.loader import load_objects
from kubyl_tui.sandbox.programs import KUBERNETES, ensure_programs, supported
from kubyl_tui.sandbox.samples import sample_objects
from kubyl_tui.session import Session
from reconciler import api, crds

StandIn = Callable[[], Awaitable[None]]


@contextmanager
def sandbox_session(
    namespace: str = "", *, read_only: bool = False
) -> Iterator[tuple[Session, StandIn | None]]:
    """A session, and the stand-in that must run beside it."""
    if not supported():
        dump = Dump(sample_objects(datetime.now(UTC)), version=f"v{KUBERNETES}.0")
        note = "The live sandbox needs Linux on x86-64. This is its content, read-only."
        yield Session(dump, "samples", namespace, locked=True, sandbox=note), None
        return
    programs = ensure_programs()
    print("Starting the sandbox…", file=sys.stderr)
    with ControlPlane(programs) as plane:
        asyncio.run(fill(plane))
        session = Session.connect(plane.target, namespace, locked=read_only)
        session.reconcile = True
        session.sandbox = f"OLM is a stand-in here · KUBECONFIG={plane.kubeconfig}"

        async def play() -> None:
            # A connection of its own: a read-only mark binds the user, not the cluster's OLM.
            await stand_in.run(Client.connect(plane.target))

        yield session, play


async def fill(plane: ControlPlane) -> None:
    objects = sample_objects(datetime.now(UTC))
    for obj in objects:
        if obj["kind"] in (api.DEPLOYMENTS.kind, api.OBJECT_SETS.kind):
            del obj["status"]
    client = Client.connect(plane.target)
    try:
        await load_objects(client, [*olm_crds(), *crds.manifests(), *objects], apply=True)
    finally:
        await client.close()
    plane.start_controllers()
