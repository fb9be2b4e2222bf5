"""Two revisions, or a revision and the live objects, compared object by object."""

from dataclasses import dataclass, field

from kubyl_kube.documents import to_yaml
from kubyl_kube.errors import KubeError
from kubyl_kube.objects import Json, mapping_at, mappings_at, text_at
from kubyl_kube.source import Source
from kubyl_tui.revisions.contents import Contents, Item, read_contents, read_live
from kubyl_tui.revisions.drift import as_declared, declared_by
from kubyl_tui.revisions.masking import decoded, masked, masked_against
from kubyl_tui.revisions.revision import Revision, entries_in
from kubyl_tui.revisions.templates import template_of
from reconciler.ownership import with_data_encoded
from widgets.diff_model import FileDiff, diff_texts

SETTINGS = "Rollout settings"


@dataclass(frozen=True)
class Pair:
    title: str
    old: Json | None = field(default=None, repr=False)
    new: Json | None = field(default=None, repr=False)
    note: str = ""
    unknown: bool = False

    @property
    def verdict(self) -> str:
        if self.unknown:
            return "unknown"
        if self.old is None or self.new is None:
            return "added" if self.old is None else "removed"
        # Python takes 1 for True, so equal values must also be written alike.
        same = self.old == self.new and _text(self.old) == _text(self.new)
        return "unchanged" if same else "changed"

    @property
    def has_secrets(self) -> bool:
        return any(masked(side) != side for side in (self.old, self.new))

    def diff(self, *, reveal: bool) -> FileDiff:
        if self.unknown:
            return FileDiff.unknown(self.title, self.note)
        old, new = self.old, self.new
        if reveal:
            old, new = old and decoded(old), new and decoded(new)
        else:
            old, new = masked(old), masked_against(new, old) if old and new else masked(new)
        return diff_texts(self.title, _text(old), _text(new), note=self.note)


def _text(manifest: Json | None) -> str:
    return "" if manifest is None else to_yaml(manifest)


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
        note = "It may be among the other side's unreadable objects." if unsure else ""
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

    def pair(item: Item) -> Pair:
        title, found = str(item.identity), live[item.identity]
        declared = declared_by(item.manifest)
        if isinstance(found, KubeError):
            return Pair(title, note=f"The live object could not be read: {found}", unknown=True)
        if found is None:
            return Pair(title, declared, None, "Not on the cluster.")
        return Pair(title, declared, as_declared(found, declared))

    return [*_unknown(contents, revision.name), *map(pair, contents.items)]
