"""Two revisions of a release, compared object by object, values first."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

from kubyl_tui.domain.manifests import Pair
from kubyl_tui.features.helm import values
from kubyl_tui.features.helm.manifest import Manifest
from kubyl_tui.features.helm.payload import Payload
from reconciler.ownership import with_data_encoded
from widgets.diff_model import FileDiff, diff_texts


class ValuesPair(Pair):
    @property
    def has_secrets(self) -> bool:
        return any(values.masked(side) != side for side in (self.old, self.new))

    def diff(self, *, reveal: bool) -> FileDiff:
        old, new = self.old or {}, self.new or {}
        if not reveal:
            old, new = values.masked(old), values.masked_against(new, old)
        return diff_texts(self.title, values.values_text(old), values.values_text(new))


def object_pairs(old: Manifest, new: Manifest) -> list[Pair]:
    pairs = [
        Pair(f"Part of the {side} manifest", note=f"Not compared: {fault}.", unknown=True)
        for side, manifest in (("old", old), ("new", new))
        for fault in manifest.unreadable
    ]
    for identity in new.objects | old.objects:
        was, now = (
            with_data_encoded(side.objects[identity]) if identity in side.objects else None
            for side in (old, new)
        )
        pairs.append(Pair(str(identity), was, now))
    return pairs


def hook_pairs(old: Payload, new: Payload, namespace: str) -> list[Pair]:
    sides = (Manifest.of(side.hooks_manifest, namespace) for side in (old, new))
    return [replace(pair, title=f"{pair.title} (hook)") for pair in object_pairs(*sides)]


@dataclass(frozen=True)
class Comparison:
    differing: list[Pair]
    tally: str
    """How many objects are added, changed and so on."""

    @classmethod
    def of(cls, pairs: Iterable[Pair]) -> "Comparison":
        judged = [(pair, pair.verdict) for pair in pairs]
        counts = Counter(verdict for pair, verdict in judged if not isinstance(pair, ValuesPair))
        order = ("added", "changed", "removed", "unknown", "unchanged")
        tally = ", ".join(f"{counts[word]:,} {word}" for word in order if counts[word])
        differing = [pair for pair, verdict in judged if verdict != "unchanged"]
        return cls(differing, f"Objects: {tally or 'none'}")


def compare(old: Payload, new: Payload, namespace: str, *parsed: Manifest) -> Comparison:
    """`parsed` are the two manifests, where the caller has them already."""
    sides = parsed or [Manifest.of(side.manifest, namespace) for side in (old, new)]
    given = ValuesPair("Your values", old.values, new.values)
    return Comparison.of([given, *object_pairs(*sides), *hook_pairs(old, new, namespace)])
