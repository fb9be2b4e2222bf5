"""One version of an operator: its CSV, its CRDs and whatever else it ships."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from kubyl_kube.errors import BadInput
from kubyl_kube.kinds import CRDS
from kubyl_kube.objects import Json, annotations_of, mappings_at, name_of
from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.findings import Finding
from kubyl_tui.domain.grants import size_of
from kubyl_tui.olm import csvs
from kubyl_tui.olm.bundles.shapes import well_formed
from kubyl_tui.olm.kinds import CSVS

MAX_BUNDLE_BYTES = 64 * 2**20
MAX_GRANTS = 200_000


@dataclass(frozen=True)
class Bundle:
    csv: Json
    crds: dict[str, Crd] = field(default_factory=dict)
    others: list[Json] = field(default_factory=list, repr=False)
    """The bundle's other objects. They may be Secrets, so only kinds and names are shown."""
    properties: list[Json] = field(default_factory=list)
    annotations: Json = field(default_factory=dict)
    notes: list[Finding] = field(default_factory=list)
    """What OLM passes over in its files."""
    crd_manifests: list[Json] = field(default_factory=list, repr=False)

    @classmethod
    def of(
        cls,
        origin: str,
        documents: Iterable[tuple[str, Json]],
        properties: Iterable[Json] = (),
        annotations: Json | None = None,
    ) -> "Bundle":
        """`documents` are objects, each with the name of the file that it came from."""
        objects = [well_formed(obj, file) for file, obj in documents]
        found = [obj for obj in objects if obj["kind"] == CSVS.kind]
        if len(found) != 1:
            raise BadInput(f"{origin}: holds {len(found)} ClusterServiceVersions; a bundle has one")
        csv = found[0]
        converted = {name for hook in webhooks(csv) for name in hook.get("conversionCRDs", ())}
        crds = {
            name_of(obj): Crd.of(obj, converted=name_of(obj) in converted)
            for obj in objects
            if obj["kind"] == CRDS.kind
        }
        others = [obj for obj in objects if obj["kind"] not in (CSVS.kind, CRDS.kind)]
        roles = [obj for obj in others if obj["kind"] in ("Role", "ClusterRole")]
        holders = [*installs(csv, "permissions"), *installs(csv, "clusterPermissions"), *roles]
        if sum(size_of(rule) for each in holders for rule in each.get("rules", ())) > MAX_GRANTS:
            raise BadInput(f"{origin}: its RBAC rules pass the limit of {MAX_GRANTS:,} permissions")
        manifests = [obj for obj in objects if obj["kind"] == CRDS.kind]
        properties = _properties(list(properties), csv)
        return cls(csv, crds, others, properties, annotations or {}, crd_manifests=manifests)

    @property
    def spec(self) -> Json:
        spec: Json = self.csv["spec"]
        return spec


def _properties(given: list[Json], csv: Json) -> list[Json]:
    """OLM writes `given` over the CSV's own list. What the author wrote may be in both."""
    resolved = given or csvs.parse_properties(annotations_of(csv).get(csvs.PROPERTIES))
    authored = csvs.parse_properties(annotations_of(csv).get("olm.properties"))
    return resolved + [entry for entry in authored if entry not in resolved]


def installs(csv: Json, part: str) -> list[Json]:
    return mappings_at(csv, "spec", "install", "spec", part)


def webhooks(csv: Json) -> list[Json]:
    return mappings_at(csv, "spec", "webhookdefinitions")
