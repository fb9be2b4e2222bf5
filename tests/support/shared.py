"""The corpus of real data, which lies beside the repository."""

import gzip
import json
import os
from pathlib import Path

import pytest

from kubyl_kube.dump_files import read_dump

SHARED = Path(__file__).resolve().parents[3] / "shared"


def corpus(relative):
    path = SHARED / "corpus" / relative
    if not path.exists():
        reason = f"../shared/corpus/{relative} is absent"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    return path


def recording(name):
    """The path of a recording, named without its suffix."""
    return next(corpus("recordings").glob(f"{name}.yaml*"))


def objects_at(path):
    return read_dump(path).objects()


def real_manifests(name="packagemanifests"):
    return json.loads(gzip.decompress(corpus(f"recordings/{name}.json.gz").read_bytes()))["items"]
