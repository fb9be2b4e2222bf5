"""Making OLM look at a namespace again."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from kubyl_kube.client import Client
from kubyl_kube.errors import NotFound
from kubyl_kube.objects import Ref
from kubyl_kube.steps import RequestStep

TOUCHED = "kubyl-tui/touched"


@dataclass(frozen=True)
class Touch(RequestStep):
    """OLM overlooks some deletions for up to 15 minutes, and any change wakes it."""

    ref: Ref

    def __str__(self) -> str:
        return f"annotate {self.ref}, to wake OLM"

    async def send(self, client: Client, dry: bool) -> None:
        patch = {"metadata": {"annotations": {TOUCHED: datetime.now(UTC).isoformat()}}}
        with suppress(NotFound):
            await client.patch(self.ref, patch, dry_run=dry)
