"""Revisions grouped under what they are revisions of."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from kubyl_kube.objects import Json, controller_of, dig, mapping_at, name_of, owners_of, text_at
from kubyl_tui.revisions.revision import Revision
from reconciler import api


@dataclass(frozen=True)
class Family:
    name: str
    deployment: Json | None = field(repr=False)
    revisions: tuple[Revision, ...]
    """Newest first."""
    older_shape: bool = False

    @property
    def kind(self) -> str:
        if self.deployment:
            return api.DEPLOYMENTS.kind
        return "ClusterExtension" if self.older_shape else "Group"

    @property
    def template(self) -> Json:
        return mapping_at(self.deployment, "spec", "template")

    @property
    def head(self) -> Revision | None:
        """The revision that is rolling out or serving."""
        live = (revision for revision in self.revisions if revision.live)
        return next((r for r in live if not self.deployment or self.owns(r)), None)

    @property
    def extension(self) -> str:
        """The ClusterExtension that owns the deployment, if one does."""
        owners = owners_of(self.deployment or {})
        return next((text_at(o, "name") for o in owners if o.get("kind") == "ClusterExtension"), "")

    def owns(self, revision: Revision) -> bool:
        return self.deployment is not None and api.is_controlled_by(revision.obj, self.deployment)

    def deadline_of(self, revision: Revision | None) -> datetime | None:
        """Only the head has one. In the older shapes it carries the deadline itself."""
        if revision is None or revision is not self.head or revision.completed:
            return None
        return api.deadline(self.deployment or revision.obj, revision.obj)

    def before(self, revision: Revision) -> Revision | None:
        return next((other for other in self.revisions if other.number < revision.number), None)

    def named(self, name: str) -> Revision | None:
        return next((revision for revision in self.revisions if revision.name == name), None)

    def controlling(self, obj: Json) -> Revision | None:
        """The member that controls a live object."""
        uid = dig(controller_of(obj), "uid")
        return next((revision for revision in self.revisions if revision.uid == uid), None)


def families(deployments: Iterable[Json], objects: Iterable[Json]) -> list[Family]:
    revisions = sorted(map(Revision, objects), key=lambda revision: revision.number)
    parents = {(name_of(deployment), False): deployment for deployment in deployments}
    members: dict[tuple[str, bool], list[Revision]] = {key: [] for key in parents}
    homes: dict[str, str] = {}
    for revision in revisions:
        inherited = next((homes[name] for name in revision.previous if name in homes), "")
        home = revision.group or revision.extension or inherited or revision.name
        homes[revision.name] = home
        members.setdefault((home, not revision.group), []).insert(0, revision)
    return [
        Family(name, parents.get((name, older)), tuple(found), older)
        for (name, older), found in sorted(members.items())
    ]
