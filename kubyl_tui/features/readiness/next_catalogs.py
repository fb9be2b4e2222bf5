"""What each catalog will hold once the cluster has been upgraded."""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from kubyl_kube.errors import BadInput
from kubyl_kube.objects import Json, Key, annotations_of, key_of, qualified, text_at
from kubyl_tui.domain.findings import Unread
from kubyl_tui.features.readiness.releases import PlatformRelease, dotted
from kubyl_tui.olm.content.catalog import Catalog
from kubyl_tui.olm.images.reference import Reference

TEMPLATE = "olm.catalogImageTemplate"
_MINOR_AS_TAG = re.compile(r":v[45]\.[0-9]+$")


class UsedCatalog(NamedTuple):
    """A CatalogSource or ClusterCatalog that something is installed from."""

    obj: Json
    content: Catalog | Unread
    installed: Collection[str]
    """The packages."""

    @property
    def image(self) -> str:
        spec = self.obj.get("spec")
        return text_at(spec, "image") or text_at(spec, "source", "image", "ref")

    def __str__(self) -> str:
        return f"{self.obj['kind']} {qualified(*key_of(self.obj))}"


def next_image(catalog: UsedCatalog, target: PlatformRelease) -> str:
    """By its template, or by OpenShift's habit of one tag for each minor. Else empty."""
    major, minor = target.kubernetes
    template = annotations_of(catalog.obj).get(TEMPLATE, "")
    filled = template.replace("{kube_major_version}", str(major))
    filled = filled.replace("{kube_minor_version}", str(minor))
    if filled and "{" not in filled:
        return filled
    tagged, count = _MINOR_AS_TAG.subn(f":v{dotted(target.minor)}", catalog.image)
    return tagged if count else ""


def succeeded_by(named: Catalog, used: Mapping[Key, UsedCatalog]) -> list[Key]:
    """Those of the same repository, or else the likest of each OLM. Raises `BadInput` for none."""
    repository = _repository(named.name)
    same = [
        key for key, each in used.items() if repository and _repository(each.image) == repository
    ]
    if same or len(used) < 2:
        return same or list(used)
    likeness = {key: _likeness(named, each) for key, each in used.items()}
    best: dict[str, float] = {}
    for key, each in used.items():
        best[each.obj["kind"]] = max(best.get(each.obj["kind"], 0), likeness[key])
    if found := [key for key, each in used.items() if 0 < likeness[key] == best[each.obj["kind"]]]:
        return found
    raise BadInput(f"{named.name} has no package in common with any catalog that is in use")


def _repository(image: str) -> str:
    try:
        return Reference.parse(image).name
    except BadInput:
        return ""


def _likeness(named: Catalog, catalog: UsedCatalog) -> float:
    """The share of its packages that the named one has."""
    content = catalog.content
    packages = catalog.installed if isinstance(content, Unread) else content.packages
    return sum(name in named.packages for name in packages) / max(len(packages), 1)
