"""Where a bundle is installed, and the marks that OLM puts on what it writes there."""

from dataclasses import dataclass, field

from kubyl_kube.objects import Json, Key, mapping_at, name_of, owners_of, text_at
from kubyl_tui.olm.kinds import CSVS

MANAGED = {"olm.managed": "true"}
PLAN_STAGE, CSV_STAGE = "plan", "csv"
"""The catalog operator runs the plan's steps. The OLM operator then installs the CSV."""
_UID_TO_COME = "00000000-0000-0000-0000-000000000000"


@dataclass(frozen=True)
class Placement:
    namespace: str = ""
    subscription: Json = field(default_factory=dict, repr=False)
    group: Json = field(default_factory=dict)

    @property
    def account(self) -> Key | None:
        name = text_at(self.group, "spec", "serviceAccountName")
        return (self.namespace, name) if name else None

    @property
    def config(self) -> Json:
        return mapping_at(self.subscription, "spec", "config")

    def owner_labels(self, csv: Json) -> dict[str, str]:
        return {
            "olm.owner": name_of(csv),
            "olm.owner.namespace": self.namespace,
            "olm.owner.kind": CSVS.kind,
        }


def marked(obj: Json, labels: Json | None = None, *, owner: Json | None = None) -> Json:
    """With OLM's label, any other `labels`, and a reference to the CSV that is its `owner`."""
    metadata = mapping_at(obj, "metadata")
    metadata = metadata | {"labels": mapping_at(metadata, "labels") | (labels or {}) | MANAGED}
    if owner:
        reference = {"apiVersion": CSVS.api_version, "kind": CSVS.kind, "name": name_of(owner)}
        flags = {"uid": _UID_TO_COME, "blockOwnerDeletion": False, "controller": False}
        metadata["ownerReferences"] = [*owners_of(obj), reference | flags]
    return obj | {"metadata": metadata}


def homed(obj: Json, namespace: str) -> Json:
    """Whatever namespace the file names, OLM uses its own. Empty is the cluster's scope."""
    metadata = {key: value for key, value in obj["metadata"].items() if key != "namespace"}
    return obj | {"metadata": metadata | ({"namespace": namespace} if namespace else {})}
