"""A review that starts from a catalog's image: 370 packages of real content, on loopback."""

import json
import os
import random
import shlex
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from isal import igzip

from benchmarks.clusters import KUBYL
from benchmarks.measures import command, heading, in_turn, row
from kubyl_kube.documents import read_file
from kubyl_tui.olm.content.extraction import CONFIGS_LABEL
from kubyl_tui.sandbox.programs import fetched
from tests.support.registry import crane, crane_registry, tar
from tests.support.shared import SHARED

CORPUS = SHARED / "corpus"
PACKAGE, INSTALLED, HEAD = "kepler-operator", "0.20.0", "0.21.0"
COPIES = 10
PADDING_LAYERS, PADDING_BYTES = 12, 125_000_000
_PEAK = "import os,sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2][2])"


def catalog_files(registry):
    """Ten renamed copies of each package. The reviewed one ends where the corpus's bundles do."""
    if not CORPUS.is_dir():
        sys.exit(f"this benchmark reads real catalogs from {CORPUS}, which is absent")
    bundles = {
        f"{PACKAGE}.v{version}": registry.push_bundle(CORPUS / "bundles" / PACKAGE / version)
        for version in (INSTALLED, HEAD)
    }
    files = {}
    for folder in sorted((CORPUS / "catalogs" / "community-v4.20").iterdir()):
        records = [record for file in sorted(folder.iterdir()) for record in read_file(file)]
        for record in records:
            if record["schema"] == "olm.bundle":
                record["image"] = bundles.get(record["name"], f"{registry.host}/absent:latest")
            elif record["schema"] == "olm.channel" and record["package"] == PACKAGE:
                names = [entry["name"] for entry in record["entries"]]
                record["entries"] = [
                    e for e in record["entries"] if e["name"] in bundles or e["name"] < min(bundles)
                ]
                assert max(bundles) in names
        text = "".join(json.dumps(record) + "\n" for record in records)
        name = next(record["name"] for record in records if record["schema"] == "olm.package")
        for copy in range(COPIES):
            renamed = f"{name}-{copy}" if copy else name
            files[f"configs/{renamed}/catalog.json"] = text.replace(f'"{name}"', f'"{renamed}"')
    return files


def padding(number):
    """Stands for the programs and the prebuilt cache that fill a real index image."""
    noise = random.Random(number).randbytes(PADDING_BYTES)
    return igzip.compress(tar({f"usr/share/padding-{number}": noise}), 0)


def review_of(image):
    return KUBYL, "review", PACKAGE, "--installed", INSTALLED, "--to", "head", "--catalog", image


def uncached(cache, measure):
    def first_read():
        shutil.rmtree(cache, ignore_errors=True)
        return measure()

    return first_read


def peak_megabytes(env, argv):
    """From a small parent, since a child's peak starts at its parent's."""
    done = subprocess.run(
        [sys.executable, "-c", _PEAK, *map(str, argv)], env=env, capture_output=True
    )
    assert HEAD.encode() in done.stdout, done.stderr
    return int(done.stdout.split()[-1]) / 1024


def main():
    heading("Catalog images")
    jq = shutil.which("jq") or fetched("jq", "jq", ["jq"]) / "jq"
    with (
        tempfile.TemporaryDirectory() as home,
        crane_registry("--disk", home) as registry,
    ):
        cache = Path(home, "cache")
        env = {"PATH": os.environ["PATH"], "HOME": home, "XDG_CACHE_HOME": str(cache)}
        env["KUBYL_REGISTRIES"] = registry.host
        files, labels = catalog_files(registry), {CONFIGS_LABEL: "/configs"}
        image = registry.push("catalog:latest", files, labels=labels)
        size = sum(map(len, files.values()))
        work = f"`review --to head`, {len(files)} packages, {size / 1e6:.0f} MB"
        export = shlex.join([str(crane()), "export", image, "-"])
        channels = shlex.join(
            [str(jq), "-c", f'select(.schema == "olm.channel" and .package == "{PACKAGE}")']
        )
        ours = command(env, *review_of(image), expect=HEAD, allowed=(0, 1))
        found = in_turn(
            first=uncached(cache, ours),
            cached=ours,
            peer=command(env, "sh", "-c", f"{export} | tar -xO configs | {channels}", expect=HEAD),
        )
        peer = found["peer"], "crane export, tar and jq"
        row(f"{work}, first read", found["first"], *peer, ratio=1.0)
        row("The same, cached", found["cached"], *peer, ratio=0.25)
        pads = (partial(padding, number) for number in range(PADDING_LAYERS))
        large = registry.push("catalog:large", *pads, files, labels=labels)
        for title, each in (("Its memory", image), ("The same in an image of 1.5 GB", large)):
            peak = uncached(cache, partial(peak_megabytes, env, review_of(each)))
            row(title, peak(), most=150, unit="MB")


if __name__ == "__main__":
    main()
