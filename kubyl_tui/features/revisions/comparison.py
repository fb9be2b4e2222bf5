"""Two revisions, or a revision and the live objects, compared object by object."""

from kubyl_kube.errors import KubeError
from kubyl_kube.objects import Json, mapping_at, mappings_at, text_at
from kubyl_kube.source import Source
from kubyl_tui.domain.drift import as_declared, declared_by
from kubyl_tui.domain.manifests import Pair
from kubyl_tui.features.revisions.contents import Contents, PhaseObject, read_contents, read_live
from kubyl_tui.features.revisions.revision import Revision, entries_in
from kubyl_tui.features.revisions.templates import template_of
from reconciler.ownership import with_data_encoded

SETTINGS = "Rollout settings"


def _unknown(contents: Contents, side: str) -> list[Pair]:
    return [
        Pair(str(lost), note=f"Could not be read for {side}: {lost.error}", unknown=True)
        for lost in contents.unreadable
    ]


def _settings(template: Json, contents: Contents) -> Json:
    """All of a template but its manifests, since a change of order or probes is a change too."""
    spec = mapping_at(template, "spec")
    phases: dict[str, list[str]] = {
        text_at(phase, "name"): [] for phase in mappings_at(spec, "phases")
    }
    for item in contents.items:
        own = item.entry.protection != spec.get("collisionProtection", "Prevent")
        protection = f" (collisionProtection {item.entry.protection})" if own else ""
        phases[item.entry.phase].append(f"{item.identity}{protection}")
    listed = [{"name": name, "objects": objects} for name, objects in phases.items()]
    return template | {"spec": spec | {"phases": listed}}


def compare_templates(
    old: Json, old_contents: Contents, new: Json, new_contents: Contents
) -> list[Pair]:
    before, after = old_contents.by_identity, new_contents.by_identity
    pairs = [*_unknown(old_contents, "the old side"), *_unknown(new_contents, "the new side")]
    for identity in after | before:
        was, now = (
            with_data_encoded(s[identity].manifest) if identity in s else None
            for s in (before, after)
        )
        unsure = (was is None and old_contents.unreadable) or (
            now is None and new_contents.unreadable
        )
        note = "This object may be among the other side's unreadable objects." if unsure else ""
        pairs.append(Pair(str(identity), was, now, note))
    settings = _settings(old, old_contents) if old else None
    return [*pairs, Pair(SETTINGS, settings, _settings(new, new_contents))]


async def compare_revisions(source: Source, old: Revision | None, new: Revision) -> list[Pair]:
    old_template = template_of(old) if old else {}
    return compare_templates(
        old_template,
        await read_contents(source, entries_in(old_template.get("spec", {}))),
        template_of(new),
        await read_contents(source, new.entries),
    )


async def compare_with_live(source: Source, revision: Revision) -> list[Pair]:
    contents = await read_contents(source, revision.entries)
    live = await read_live(source, contents.items)

    def pair(item: PhaseObject) -> Pair:
        title, found = str(item.identity), live[item.identity]
        declared = declared_by(item.manifest)
        if isinstance(found, KubeError):
            return Pair(title, note=f"The live object could not be read: {found}", unknown=True)
        if found is None:
            return Pair(title, declared, None, "Not on the cluster.")
        return Pair(title, declared, as_declared(found, declared))

    return [*_unknown(contents, revision.name), *map(pair, contents.items)]
