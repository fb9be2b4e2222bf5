"""What OLM v0 makes of a CRD's change. It lists and validates the instances before it writes."""

from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.crd_findings import CrdPolicy
from kubyl_tui.domain.findings import Level


class _OlmV0(CrdPolicy):
    stored_version_dropped = "OLM will refuse the upgrade, citing a risk of data loss."

    def invalid_instance(self, new: Crd) -> tuple[Level, str]:
        # Only the CRD's own file counts: OLM adds a CSV's conversion webhook after this check.
        if new.declares_webhook:
            return Level.WARNING, "OLM goes on, and trusts the conversion webhook."
        return Level.BLOCKER, "OLM will refuse the upgrade."

    def unlistable(self, old: Crd, new: Crd, version: str) -> str:
        listed = version in old.served and version in new.served
        return "OLM will refuse the upgrade" if listed else ""


OLM_V0 = _OlmV0()
