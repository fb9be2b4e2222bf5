"""An object before and after a change, compared with its Secret values hidden."""

from dataclasses import dataclass, field

from kubyl_kube.documents import to_yaml
from kubyl_kube.errors import KubeError
from kubyl_kube.objects import Json
from kubyl_tui.domain.masking import decoded, masked, masked_against
from widgets.diff_model import FileDiff, diff_texts

Live = Json | KubeError | None
"""An object, or why it could not be read, or None when it surely is not there."""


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
