"""Writes small kubeconfigs."""

from kubyl_kube.documents import to_yaml


def write_config(path, name, server="https://127.0.0.1:1", user=None, **cluster):
    path.parent.mkdir(exist_ok=True)
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "clusters": [{"name": name, "cluster": {"server": server, **cluster}}],
        "users": [{"name": name, "user": user or {}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
    }
    path.write_text(to_yaml(config))
    return path
