"""Invented must-gathers, and the ways in which they are packed."""

import io
import tarfile
import zipfile

from kubyl_kube.documents import to_yaml
from tests.review.invented import bundle, crd, instance, waiting

ROOT = "must-gather.local.1/registry-example-com-gather"
OLM = f"{ROOT}/namespaces/works/operators.coreos.com"
CSV = f"{OLM}/clusterserviceversions/kiln.v1.0.0.yaml"
FORMS = ["folder", "tar", "tar.gz", "tar.xz", "zip"]


def path_of(obj):
    group, namespace = obj["apiVersion"].rpartition("/")[0], obj["metadata"].get("namespace")
    name, plural = obj["metadata"]["name"], obj["kind"].lower() + "s"
    if obj["kind"] == "Namespace":
        return f"{ROOT}/namespaces/{name}/{name}.yaml"
    scope = f"namespaces/{namespace}" if namespace else "cluster-scoped-resources"
    return f"{ROOT}/{scope}/{group or 'core'}/{plural}/{name}.yaml"


def copy_of(csv, namespace):
    return csv | {
        "metadata": csv["metadata"]
        | {"namespace": namespace, "labels": {"olm.copiedFrom": "works"}}
    }


def gather():
    """Paths and contents: an operator with a harmless upgrade waiting, and the usual noise."""
    objects = [*waiting((bundle("1.0.0", crd()), bundle("2.0.0", crd()))), instance("a", size=1)]
    return {path_of(obj): to_yaml(obj).encode() for obj in objects} | {
        f"{ROOT}/timestamp": b"2027-03-01 10:00:00.5 +0000 UTC m=+0.1\n"
        b"2027-03-01 13:00:00.123456789 +0100 CET m=+7200.1\n",
        f"{ROOT}/namespaces/works/pods/a/a/a/logs/current.log": b"kind: [\n",
        f"{ROOT}/monitoring/prometheus/rules.json": b'{"status": "success", "data": ',
        f"__MACOSX/{ROOT}/._works.yaml": b"\x00\x05\x16\x07\xff",
    }


def packed(files, form, folder):
    target = folder / f"gather.{form}"
    if form == "folder":
        for name, content in files.items():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (target / name).write_bytes(content)
    elif form == "zip":
        with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
    else:
        with tarfile.open(target, f"w:{form[4:]}") as archive:
            for name, content in files.items():
                entry = tarfile.TarInfo(f"./{name}")
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
    return target
