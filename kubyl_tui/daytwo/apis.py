"""The APIs that an operator provides, and where it acts on them."""

from dataclasses import dataclass, field

from kubyl_kube.documents import parse, unpack_lists
from kubyl_kube.errors import BadInput, NotServed
from kubyl_kube.objects import Json, Resource, text_at
from kubyl_kube.source import Source
from kubyl_tui.operators import csvs, groups
from kubyl_tui.operators.join import Operator
from kubyl_tui.review.crd import maturity

INTERNAL = "operators.operatorframework.io/internal-objects"


@dataclass(frozen=True)
class Api:
    group: str
    kind: str
    versions: tuple[str, ...]
    """The most mature first."""
    internal: bool
    """The operator's author says that users should not make these."""
    described: Json = field(repr=False, compare=False)

    @property
    def key(self) -> tuple[str, str]:
        return self.group, self.kind

    async def resolve(self, source: Source) -> Resource:
        """By discovery, since a user who may handle the instances often may not read the CRD."""
        for version in self.versions:
            try:
                return await source.resolve(f"{self.group}/{version}", self.kind)
            except NotServed:
                continue
        versions = ", ".join(self.versions)
        raise NotServed(f"the cluster does not serve {self.kind} in {self.group} {versions}")


def json_annotation(csv: Json, name: str) -> list[object]:
    """The members of an annotation that holds JSON. Bad JSON has none."""
    try:
        text = text_at(csv, "metadata", "annotations", name)
        return list(unpack_lists(parse(text, f"{name}.json", last_key_wins=True)))
    except BadInput:
        return []


def apis_of(csv: Json) -> list[Api]:
    """A CSV lists a kind once for each version; here each kind is there once."""
    listed: dict[tuple[str, str], list[Json]] = {}
    for owned in csvs.api_entries(csv.get("spec")):
        listed.setdefault((csvs.api_group(owned), text_at(owned, "kind")), []).append(owned)
    internal = set(map(str, json_annotation(csv, INTERNAL)))
    apis = []
    for (group, kind), entries in listed.items():
        entries.sort(key=lambda entry: maturity(text_at(entry, "version")), reverse=True)
        versions = tuple(dict.fromkeys(text_at(entry, "version") for entry in entries))
        if group and kind:
            hidden = text_at(entries[0], "name") in internal
            apis.append(Api(group, kind, versions, hidden, entries[0]))
    return sorted(apis, key=lambda api: (api.internal, api.kind, api.group))


def ignores(op: Operator, namespace: str) -> str:
    """Why the operator will not act on an instance in that namespace, if it will not."""
    watched = groups.watched_by(op.csv)
    if namespace and watched and not groups.covers(watched, namespace):
        return f"{op.package} watches {groups.describe(watched)}, and not {namespace}."
    return ""


def home_for_instances(op: Operator, *preferred: str) -> str:
    """The first namespace that it watches of the `preferred` ones, its own, and the rest."""
    watched = groups.watched_by(op.csv) or (op.namespace,)
    candidates = filter(None, (*preferred, op.namespace, *watched))
    return next((each for each in candidates if groups.covers(watched, each)), "")
