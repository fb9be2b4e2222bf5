"""The doctor's screens: what is wrong with one row, and the preview of a repair."""

from kubyl_tui.dialogs.doctor.repair import repair
from kubyl_tui.dialogs.doctor.why import explain

__all__ = ["explain", "repair"]
