"""A chart, fetched once: the same bytes are browsed, previewed and installed."""

import asyncio
import io
import os
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from kubyl_kube.documents import gunzip, parse
from kubyl_kube.errors import BadInput
from kubyl_kube.objects import Json, dig, mappings_at, text_at
from kubyl_tui.features.helm.manifest import Manifest
from kubyl_tui.features.helm.payload import Payload
from kubyl_tui.features.helm.program import File, Helm, positional
from kubyl_tui.features.helm.repositories import check_no_password

MAX_BYTES = 100 * 2**20
DEEPEST_SUBCHART = 8
_LOCAL = ("/", ".", "~")


@dataclass(frozen=True)
class Chart:
    archive: bytes = field(repr=False)
    files: dict[str, bytes] = field(repr=False)
    """By path below the chart's folder. Packed subcharts are unpacked in place."""
    metadata: Json

    @classmethod
    def of(cls, archive: bytes, name: str) -> "Chart":
        files = dict(_unpacked(archive, name, [MAX_BYTES]))
        documents = parse(files.get("Chart.yaml", b""), f"{name}: Chart.yaml", last_key_wins=True)
        if not (documents and dig(documents[0], "name")):
            raise BadInput(f"{name} is not a chart: no Chart.yaml names it")
        return cls(archive, files, documents[0])

    @property
    def name(self) -> str:
        return text_at(self.metadata, "name")

    @property
    def version(self) -> str:
        return text_at(self.metadata, "version")

    def __str__(self) -> str:
        return f"{self.name} {self.version}"

    @property
    def argument(self) -> File:
        return File("chart.tgz", self.archive)

    def text(self, *names: str) -> str:
        """The first of these files that it has, in whatever case."""
        folded = {path.lower(): content for path, content in self.files.items()}
        return next((folded[n] for n in names if n in folded), b"").decode(errors="replace")

    def crds(self, rendered: Payload | None = None) -> Manifest:
        """The CRDs under `crds/`, less those of the subcharts that `rendered` has turned off."""
        off = self._turned_off(rendered) if rendered and "chart" in rendered.json else ()
        text = "".join(
            f"\n---\n# Source: {path}\n{content.decode('utf-8-sig', 'replace')}"
            for path, content in self.files.items()
            if _is_crd_file(path) and not path.startswith(off)
        )
        return Manifest.of(text, "")

    def _turned_off(self, rendered: Payload) -> tuple[str, ...]:
        # Rendering takes those that are off out of the list, and names the rest by their aliases.
        left = mappings_at(rendered.json, "chart", "metadata", "dependencies")
        names = {text_at(each, "name") for each in left}
        declared = mappings_at(self.metadata, "dependencies")
        on = {
            text_at(d, "name")
            for d in declared
            if (text_at(d, "alias") or text_at(d, "name")) in names
        }
        return tuple(
            f"charts/{text_at(d, 'name')}/" for d in declared if text_at(d, "name") not in on
        )


def _is_crd_file(path: str) -> bool:
    steps = path.split("/")
    while steps[0] == "charts" and len(steps) > 2:
        steps = steps[2:]
    return steps[0] == "crds" and path.lower().endswith((".yaml", ".yml", ".json"))


def _unpacked(
    archive: bytes, name: str, room: list[int], below: str = "", depth: int = 0
) -> Iterator[tuple[str, bytes]]:
    """`room` holds the bytes still allowed, for the chart and its subcharts together."""
    if depth > DEEPEST_SUBCHART:
        raise BadInput(f"{name}: its subcharts are nested more than {DEEPEST_SUBCHART} deep")
    try:
        with tarfile.open(fileobj=io.BytesIO(gunzip(archive, name, MAX_BYTES)), mode="r:") as tar:
            for member in tar:
                room[0] -= member.size + tarfile.BLOCKSIZE
                if room[0] < 0:
                    raise BadInput(f"{name}: larger than the limit of {MAX_BYTES // 2**20} MiB")
                if member.isfile() and (file := tar.extractfile(member)):
                    path = below + member.name if depth else member.name.partition("/")[2]
                    folder = path.rpartition("/")[0]
                    if path.endswith(".tgz") and folder.rpartition("/")[2] == "charts":
                        yield from _unpacked(file.read(), name, room, f"{folder}/", depth + 1)
                    else:
                        yield path, file.read()
    except tarfile.TarError as error:
        raise BadInput(f"{name}: not a chart archive: {error}") from None


async def fetch_chart(helm: Helm, reference: str, version: str = "") -> Chart:
    """From `repository/name`, an oci:// or https:// address, a folder or an archive."""
    check_no_password(positional(reference, "a chart"))
    with TemporaryDirectory(prefix="kubyl-tui-chart-") as folder:
        local = _path(reference) if reference.startswith(_LOCAL) else None
        if local is None:
            await helm.run(["pull", reference, f"--version={version}", f"--destination={folder}"])
        elif local.is_dir():
            await helm.run(["package", str(local), f"--destination={folder}"])
        file = next(Path(folder).iterdir(), local or Path(folder))
        try:
            with file.open("rb") as opened:
                archive = opened.read(MAX_BYTES + 1)
        except OSError as error:
            raise BadInput(f"{reference}: {error.strerror}") from None
    return await asyncio.to_thread(Chart.of, archive, reference)


def _path(text: str) -> Path:
    return Path(os.path.expanduser(text)).absolute()  # noqa: PTH111 (pathlib's raises on ~nobody)
