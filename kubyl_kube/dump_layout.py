"""What the path of a file in a must-gather, or in `oc adm inspect`'s output, says is in it."""

import re
from typing import NamedTuple

from kubyl_kube.objects import Resource, split_api_version

_PATH = re.compile(
    r"/(?:namespaces/(?P<namespace>[^/]+)|cluster-scoped-resources)"
    r"/(?:(?P<group>[^/]+)/(?P<plural>[a-z0-9]+s)(?:/(?P<name>[^/]+))?"
    r"|pods/(?P<pod>[^/]+)/(?P=pod))\.yaml$"
)
# A folder of manifests can have `namespaces/x/apps/…` too, so an undotted group is not enough.
_UNDOTTED = {
    "core": "configmaps endpoints events nodes persistentvolumeclaims persistentvolumes pods"
    " replicationcontrollers secrets serviceaccounts services",
    "apps": "daemonsets deployments replicasets statefulsets",
    "batch": "cronjobs jobs",
}
_API_VERSION = re.compile(r"\n(?:- )?apiVersion: (\S+)")
_KIND = re.compile(r"\nkind: (\S+)")
_ITEM_KIND = re.compile(r"\n[- ] kind: (\S+)")
_METADATA = re.compile(r"\nmetadata:\r?((?:\n .*)*+)")
_ADDRESS = re.compile(r"""\n  (name|namespace): ['"]?([^\s'"]+)""")


class Place(NamedTuple):
    group: str
    plural: str
    namespace: str
    name: str
    """Empty for a file that holds a list."""

    def may_hold(self, namespace: str, name: str) -> bool:
        """An empty argument stands for any."""
        at_home = not namespace or self.namespace in ("", namespace)
        return at_home and (not name or self.name in ("", name))

    def holds_kind(self, resource: Resource) -> bool:
        return self.group == resource.group and self.plural in plurals_of(resource)

    def looks_whole(self, text: str) -> bool:
        """Keys are sorted, so a list's `kind` follows its items, and `spec` follows the labels."""
        return text.endswith("\n") and ("\nspec:" if self.name else "\nkind: ") in text

    def fits(self, head: bytes) -> bool:
        """False if a file's first lines belie its path, as in a tree that oc did not lay out."""
        text = "\n" + head.rpartition(b"\n")[0].decode(errors="replace")
        if "apiVersion" not in text:
            return True  # It is damaged, and its path is the only clue to what was lost.
        groups = {split_api_version(found)[0] for found in _API_VERSION.findall(text)}
        kinds = (_ITEM_KIND if "\nitems:" in text else _KIND).findall(text)
        address = _ADDRESS.findall("".join(_METADATA.findall(text)))
        return (
            groups == {self.group}
            and "\n---" not in text[1:]
            and all(self.plural in plurals_of(Resource("", "", "", kind)) for kind in kinds)
            and all(getattr(self, field) in ("", value) for field, value in address)
        )


def place_of(path: str) -> Place | None:
    found = _PATH.search(path)
    if not found:
        return None
    group, plural, namespace = found["group"], found["plural"], found["namespace"] or ""
    if found["pod"]:
        return Place("", "pods", namespace, found["pod"])
    if "." not in group and plural not in _UNDOTTED.get(group, "").split():
        return None
    return Place("" if group == "core" else group, plural, namespace, found["name"] or "")


def shortened(message: str, path: str) -> str:
    """Leaves out the folders above the layout, whose names alone can fill three lines."""
    found = _PATH.search(path)
    return message.replace(path, f"…{found[0]}", 1) if found else message


def plurals_of(resource: Resource) -> set[str]:
    """A dump has no discovery, so a resource made from a kind alone has no true plural."""
    kind = resource.kind.lower()
    return {resource.plural, kind, f"{kind}s", f"{kind}es", f"{kind[:-1]}ies"}
