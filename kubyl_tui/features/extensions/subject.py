"""The Extensions list."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from kubyl_kube.cache import Cache
from kubyl_kube.objects import Json, created_at
from kubyl_tui.domain.versions import order
from kubyl_tui.olm.v1 import kinds
from kubyl_tui.olm.v1.contents import CatalogContents
from kubyl_tui.olm.v1.explanations import explain
from kubyl_tui.olm.v1.extension import Extension, ExtensionStatus, extensions_in
from kubyl_tui.olm.v1.outlook import Outlook, known_catalogs, outlook_of
from kubyl_tui.olm.workloads import available, deployment_state, has_rolled_out
from kubyl_tui.shell.subjects import Column, Lookup, Subject, Tone


@dataclass(frozen=True)
class ExtensionRow:
    extension: Extension
    outlook: Outlook
    deployments: Sequence[Json] = field(default=(), repr=False)

    @property
    def status(self) -> ExtensionStatus:
        """OLM v1 says Installed whatever becomes of the pods."""
        said = self.extension.status
        ailing = [each for each in self.deployments if not has_rolled_out(each)]
        if said.tone != "good" or not ailing:
            return said
        states = "; ".join(map(deployment_state, ailing))
        if all(map(available, ailing)):
            return ExtensionStatus("Pod not ready", "warning", states)
        return ExtensionStatus("Not running", "error", states)


class SelectedCatalogs(Lookup):
    """Reads only the catalogs that extensions select. The list is whole without them."""

    def __init__(self, cache: Cache) -> None:
        super().__init__(cache)
        self.queries = kinds.SUPPORT  # Only the details need them, so `get` does not ask.
        self._contents = CatalogContents.of(cache)
        self._contents.followers.append(self._mirror)

    def _mirror(self) -> None:
        self.loading, self.notes = self._contents.loading, self._contents.failures
        self.changed()

    async def catch_up(self) -> None:
        extensions = [Extension(obj) for obj in self.cache.objects(kinds.EXTENSIONS)]
        await self._contents.read(lambda found: any(e.selects(found.obj) for e in extensions))
        self._mirror()

    async def reload(self) -> None:
        self._contents.forget_failures()
        await self.catch_up()


def lines(cache: Cache) -> list[ExtensionRow]:
    catalogs = known_catalogs(cache)
    extensions = sorted(extensions_in(cache), key=lambda extension: extension.name)
    deployments: dict[str, list[Json]] = {}
    for obj in cache.objects(kinds.EXTENSION_DEPLOYMENTS):
        deployments.setdefault(kinds.extension_of(obj), []).append(obj)
    return [
        ExtensionRow(each, outlook_of(each, catalogs), deployments.get(each.name, ()))
        for each in extensions
    ]


def _wanted(line: ExtensionRow) -> str:
    extension = line.extension
    if not extension.pinned:
        return f"auto {extension.wanted}".strip()
    return "pinned" if extension.wanted == extension.version else f"pinned {extension.wanted}"


def _upgrade(line: ExtensionRow) -> str:
    outlook = line.outlook
    if not line.extension.installed:
        return ""
    if not outlook.path:
        return "unknown" if outlook.unknown else "none"
    more = f" +{len(outlook.path) - 1}" if outlook.path[1:] else ""
    return f"→ {outlook.path[0].bundle.version}{more}"


def _upgrade_tone(line: ExtensionRow) -> Tone:
    return "unknown" if line.extension.installed and line.outlook.unknown else ""


def _note(line: ExtensionRow) -> str:
    message = line.status.message
    known = explain(message)
    return known.cause if known else message or "Deprecated" * bool(line.extension.deprecations)


def _to_json(line: ExtensionRow) -> Json:
    extension, outlook = line.extension, line.outlook
    known = explain(line.status.message)
    path = [
        {"version": hop.bundle.version, "bundle": hop.bundle.name}
        | {"edge": hop.edge, "channel": hop.channel}
        for hop in outlook.path
    ]
    return {
        "name": extension.name,
        "package": extension.package,
        "namespace": extension.namespace,
        "version": extension.version or None,
        "wanted": extension.wanted or None,
        "pinned": extension.pinned,
        "channels": list(extension.channels),
        "status": line.status.word,
        "message": line.status.message or None,
        "cause": known.cause if known else None,
        "fix": known.fix if known else None,
        "deprecations": extension.deprecations,
        "catalog": outlook.catalog or None,
        "upgradePath": None if outlook.unknown else path,
        "upgradePathUnknown": outlook.unknown or None,
    }


SUBJECT: Subject[ExtensionRow] = Subject(
    queries=(kinds.EXTENSIONS,),
    extras=(kinds.CATALOGS, kinds.EXTENSION_DEPLOYMENTS),
    lookups=(SelectedCatalogs,),
    rows=lines,
    key=lambda line: line.extension.name,
    columns=(
        Column("Name", lambda line: line.extension.name),
        Column(
            "Version",
            lambda line: line.extension.version,
            order=lambda line: order(line.extension.version),
        ),
        Column(
            "Status",
            lambda line: line.status.word,
            tone=lambda line: line.status.tone,
            order=lambda line: line.status.urgency,
        ),
        Column("Updates", _wanted),
        Column("Upgrade", _upgrade, tone=_upgrade_tone),
        Column("Namespace", lambda line: line.extension.namespace, optional=True),
        Column("Channels", lambda line: ", ".join(line.extension.channels) or "all", optional=True),
        Column("Age", lambda line: created_at(line.extension.obj), optional=True),
        Column("Note", _note, optional=True),
    ),
    to_json=_to_json,
    empty="There are no ClusterExtensions here.",
    not_installed=kinds.NO_OLM_V1,
)
