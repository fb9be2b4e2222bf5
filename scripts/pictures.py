"""Remakes the manual's pictures by driving the app: `make pictures [ONLY=review]`."""

import asyncio
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple

import resvg_py

from kubyl_kube.client import Client
from kubyl_kube.objects import Json
from kubyl_tui.app import KubylApp
from kubyl_tui.sandbox.control_plane import ControlPlane
from kubyl_tui.sandbox.crds import olm_crds
from kubyl_tui.sandbox.loader import load_objects
from kubyl_tui.sandbox.programs import ensure_programs
from kubyl_tui.sandbox.session import sandbox_session
from kubyl_tui.shell.session import Session
from tests.review.invented import csv_and_crds, waiting
from tests.support.builders import manifest
from tests.support.screens import loaded, shows
from tests.support.shared import SHARED

DOCS = Path(__file__).parents[1] / "docs"
STRIMZI = SHARED / "corpus" / "bundles" / "strimzi-kafka-operator"
FONT = "DejaVu Sans Mono"
Steps = Sequence[tuple[str, str]]


class Picture(NamedTuple):
    session: Callable[[], AbstractContextManager[Session]]
    size: tuple[int, int]
    steps: Steps
    """Keys to press, each run with the text to wait for after it."""


@contextmanager
def sandbox() -> Iterator[Session]:
    with sandbox_session() as (session, _):
        session.sandbox = "OLM is a stand-in here"  # Less the path of its kubeconfig.
        yield session


@contextmanager
def cluster_with(objects: list[Json]) -> Iterator[Session]:
    async def fill() -> None:
        client = Client.connect(plane.target)
        await load_objects(client, [*olm_crds(), *objects])
        await client.close()

    with ControlPlane(ensure_programs()) as plane:
        asyncio.run(fill())
        yield Session.connect(plane.target)


def strimzi() -> AbstractContextManager[Session]:
    """The published 0.51.0 waits to become 1.0.0, and one KafkaBridge uses a field that goes."""
    if not STRIMZI.exists():
        sys.exit(f"The picture of the review needs Strimzi's bundles in {STRIMZI}")
    old, new = (csv_and_crds(STRIMZI / version) for version in ("0.51.0", "1.0.0"))
    spec = {"bootstrapServers": "events:9092", "replicas": 1, "enableMetrics": True}
    bridge = manifest("kafka.strimzi.io/v1beta2", "KafkaBridge", "legacy", "kafka", spec=spec)
    kinds = "ServiceAccount", "ConfigMap"
    needed = [manifest("v1", kind, "strimzi-cluster-operator", "kafka") for kind in kinds]
    return cluster_with([*waiting((old, new), namespace="kafka"), *needed, bridge])


PICTURES = {
    "screenshot": Picture(sandbox, (124, 32), []),
    "review": Picture(strimzi, (112, 36), [("d", "BLOCKED")]),
    "graph": Picture(sandbox, (124, 30), [("/ f e r r y enter ctrl+g", "removes 1 CRD")]),
}


def save(svg: str, path: Path) -> None:
    # Textual's own font would have to be downloaded.
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL).replace("Fira Code", FONT)
    path.write_bytes(bytes(resvg_py.svg_to_bytes(svg_string=svg)))


async def photograph(session: Session, picture: Picture) -> str:
    app = KubylApp(session)
    async with app.run_test(size=picture.size) as pilot:
        await loaded(pilot)
        for keys, text in picture.steps:
            await pilot.press(*keys.split())
            await shows(pilot, text)
        await pilot.pause()
        return app.export_screenshot(title="kubyl-tui")


def main(names: Sequence[str]) -> None:
    if unknown := set(names) - PICTURES.keys():
        sys.exit(f"There is no picture {min(unknown)}; there are {', '.join(PICTURES)}")
    for name in names or PICTURES:
        with PICTURES[name].session() as session:
            save(asyncio.run(photograph(session, PICTURES[name])), DOCS / f"{name}.png")


if __name__ == "__main__":
    main(sys.argv[1:])
