"""What changed ClusterExtensions and ClusterCatalogs set off."""

from collections.abc import Sequence

from kubyl_kube.errors import BadInput, KubeError
from kubyl_kube.objects import Json, dig, name_of
from kubyl_kube.source import Source
from kubyl_tui.domain.findings import Level, Unread
from kubyl_tui.domain.reading import list_in
from kubyl_tui.features.lookahead.gate.changes import Change
from kubyl_tui.features.lookahead.gate.report import Consequence
from kubyl_tui.features.lookahead.report import PathReview
from kubyl_tui.features.lookahead.v1.reviewing import review_extension
from kubyl_tui.olm.content.reader import CatalogReader
from kubyl_tui.olm.fbc.ranges import version_range
from kubyl_tui.olm.v1.contents import ClusterCatalog
from kubyl_tui.olm.v1.eligibility import watch_problem
from kubyl_tui.olm.v1.extension import Extension
from kubyl_tui.olm.v1.kinds import CLUSTER_CATALOGS, CLUSTER_EXTENSIONS

_IMMUTABLE = ("spec.namespace", "spec.serviceAccount.name", "spec.source.catalog.packageName")
_IMAGE = "spec.source.image.ref"
_CONTENT = (_IMAGE, "spec.priority", "spec.availabilityMode", "metadata.labels")


async def review_v1(
    source: Source, reader: CatalogReader, changes: Sequence[Change]
) -> list[Consequence]:
    own = {name_of(c.after): c for c in changes if c.manifest.resource == CLUSTER_EXTENSIONS}
    published = [
        each
        for each in changes
        if each.manifest.resource == CLUSTER_CATALOGS and each.touches(*_CONTENT)
    ]
    if not (own or published):
        return []
    causes = {name: (Extension(c.after), c) for name, c in own.items() if _is_accepted(c)}
    for change in published:
        for extension in await _selecting(source, reader, change):
            if extension.name not in own:
                causes.setdefault(extension.name, (extension, change))
    listed = await list_in(source, CLUSTER_CATALOGS, "")
    reviews = []
    for name, (extension, change) in sorted(causes.items()):
        try:
            if isinstance(listed, Unread):
                raise KubeError(listed.why)
            catalogs = {name_of(each): each for each in [*listed, *map(_unpacked, published)]}
            review = await review_extension(source, reader, extension, None, [*catalogs.values()])
        except KubeError as error:
            change.doubt(Unread(str(error)), "path-unknown", f"where ClusterExtension {name} goes")
            continue
        if name in own:
            _note_extension(change, review)
        reviews.append(Consequence(review, extension.namespace, automatic=True))
    return reviews


def _unpacked(change: Change) -> Json:
    """Its status tells of the old image."""
    return change.after | {"status": {}} if change.touches(_IMAGE) else change.after


async def _selecting(source: Source, reader: CatalogReader, change: Change) -> list[Extension]:
    if change.touches(_IMAGE) and ClusterCatalog(change.after, None).enabled:
        content = await reader.catalog(_unpacked(change))
        if isinstance(content, Unread):
            change.doubt(content, "catalog-unread", "its content")
    listed = await list_in(source, CLUSTER_EXTENSIONS, "")
    if isinstance(listed, Unread) or not source.is_complete(CLUSTER_EXTENSIONS):
        partial = Unread("the dump may be partial", fix="Dump the whole cluster.")
        unread = listed if isinstance(listed, Unread) else partial
        change.doubt(unread, "subscribers", "which extensions use it")
    sides = list(filter(None, (change.before, change.after)))
    extensions = [] if isinstance(listed, Unread) else map(Extension, listed)
    return [each for each in extensions if any(map(each.selects, sides))]


def _is_accepted(change: Change) -> bool:
    """By the API server."""
    refusals = [
        (f"{field} cannot be changed", "Delete the extension, with its CRDs, and create it anew.")
        for field in _IMMUTABLE
        if dig(change.before, *field.split(".")) and change.touches(field)
    ]
    try:
        version_range(Extension(change.after).wanted)
    except BadInput as error:
        refusals.append((str(error).rstrip("."), "Correct spec.source.catalog.version."))
    for why, fix in refusals:
        change.note(Level.BLOCKER, "invalid-object", f"The API server will refuse it: {why}.", fix)
    return not refusals


def _note_extension(change: Change, review: PathReview) -> None:
    extension, installed = Extension(change.after), review.path.start
    if extension.self_certified and change.touches("spec.source.catalog.upgradeConstraintPolicy"):
        message = "With SelfCertified, OLM v1 ignores upgrade edges, and may even downgrade."
        fix = "Pin spec.source.catalog.version, and go back to CatalogProvided afterwards."
        change.note(Level.WARNING, "self-certified", message, fix)
    if not extension.checks_crds and change.touches("spec.install"):
        message = "OLM v1 will no longer refuse a CRD change that breaks stored objects."
        change.note(Level.WARNING, "crd-safety-off", message, "Turn it on again after the upgrade.")
    if not (installed and change.touches("spec.config")) or review.hops:
        return  # A hop's review has the config in it.
    watched = extension.watch_namespace
    if problem := watch_problem(installed.traits.modes, extension.namespace, watched):
        change.note(Level.BLOCKER, "config", problem, "Correct spec.config.inline.watchNamespace.")
    elif watched != Extension(change.before or {}).watch_namespace:
        where = f"only the namespace {watched}" if watched else "all namespaces"
        message = f"The operator restarts, and then watches {where}."
        change.note(Level.WARNING, "config", message, "Check which instances it gains or leaves.")
    else:
        unread = Unread("only watchNamespace is reviewed", fix="Try it on a test cluster.")
        change.doubt(unread, "config", "what its config does")
