"""Invented clusters, and kubeconfigs that name several."""

import os
import signal
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path

from hypothesis import strategies as st

from kubyl_kube.documents import read_file, to_yaml
from kubyl_kube.kinds import NAMESPACES
from kubyl_kube.objects import namespace_of, new
from tests.support import builders


def operator(package, version, namespace="operators", phase="Succeeded", waiting=""):
    """A Subscription and its CSV; with `waiting`, also a plan for that version."""
    outcome = {"message": "the pod does not start" if phase == "Failed" else ""}
    objects = [
        builders.subscription(package, version, namespace, channel="stable"),
        builders.csv(package, version, namespace, phase, status=outcome),
    ]
    if waiting:
        plan, wanted = f"install-{package}", f"{package}.v{waiting}"
        objects[0]["status"] |= {"currentCSV": wanted, "installPlanRef": {"name": plan}}
        objects.append(builders.install_plan(plan, [wanted], namespace, approval="Manual"))
    return objects


def with_namespaces(objects):
    names = dict.fromkeys(filter(None, map(namespace_of, objects)))
    return [*(new(NAMESPACES, name) for name in names), *objects]


def access(plane, **user):
    """The cluster and user entries of a control plane; keywords replace the user's."""
    config = read_file(plane.kubeconfig)[0]
    return config["clusters"][0]["cluster"], user or config["users"][0]["user"]


def write_contexts(path, contexts, current=None):
    """`contexts` maps names to what `access` gives. The first is current by default."""
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": next(iter(contexts)) if current is None else current,
        "clusters": [{"name": n, "cluster": dict(entry[0])} for n, entry in contexts.items()],
        "users": [{"name": n, "user": dict(entry[1])} for n, entry in contexts.items()],
        "contexts": [{"name": n, "context": {"cluster": n, "user": n}} for n in contexts],
    }
    path.write_text(to_yaml(config))
    return path


@contextmanager
def hung(plane):
    """Freezes this control plane's API server: it takes connections and answers nothing."""
    keeper = plane._keeper.pid
    children = Path(f"/proc/{keeper}/task/{keeper}/children").read_text().split()
    (pid,) = (
        int(child)
        for child in children
        if Path(f"/proc/{child}/comm").read_text().strip() == "kube-apiserver"
    )
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


_JUNK = st.sampled_from([None, 7, 4.1, True, "", "[b]\x1b[2J漢字", [], [None], {}, {"a": [1]}])


def damaged(data, objects):
    """A copy in which a few values of `spec`, `status` or an annotation are junk."""
    objects = deepcopy(objects)

    def places(holder, keys):
        for key in keys:
            yield holder, key
            if isinstance(value := holder[key], dict | list):
                yield from places(value, value if isinstance(value, dict) else range(len(value)))

    found = []
    for obj in objects:
        annotations = obj["metadata"].get("annotations", {})
        found += [
            *places(obj, sorted(obj.keys() & {"spec", "status"})),
            *places(annotations, annotations),
        ]
    for index in data.draw(st.lists(st.integers(0, len(found) - 1), min_size=1, max_size=4)):
        holder, key = found[index]
        holder[key] = deepcopy(data.draw(_JUNK))
    return objects
