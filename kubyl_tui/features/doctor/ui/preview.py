"""The dialog that shows a repair, and runs it if the user agrees."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from kubyl_kube.errors import KubeError
from kubyl_tui.features.doctor import journal
from kubyl_tui.features.doctor.edits import Refused, Repair
from kubyl_tui.features.doctor.repairing import RepairPlan
from kubyl_tui.features.doctor.subject import Doctor
from kubyl_tui.shell.deletion import account_cards
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.waiting import waiting_for
from widgets.confirm import Checked
from widgets.details import Block, Card
from widgets.tones import Tone


async def offer(
    host: Host, label: str, prepare: Callable[[], Awaitable[RepairPlan]], prod_word: str
) -> Repair | None:
    """The repair, if it has run to its end."""
    try:
        proposal = await waiting_for(host, prepare)
    except Refused as refusal:
        await show_refusal(host, label, refusal)
        return None
    backup = proposal.backup
    kept = f" A copy is saved in {backup}" if backup else ""
    try:
        with proposal.running:
            done = await host.propose(
                proposal.plan,
                summary(proposal),
                word=proposal.word,
                prod_word=prod_word,
                done=f"Done: {proposal.repair.label}.{kept}",
            )
    except KubeError as error:
        if backup and backup in (each.backup for each in journal.unfinished(proposal.plan.client)):
            raise KubeError(f"The Doctor tab can finish this repair.{kept}\n{error}") from None
        raise
    finally:
        if Doctor.of(host.cache) in host.followed:
            host.reload([Doctor])
    return proposal.repair if done else None


async def show_refusal(host: Host, label: str, refusal: Refused) -> None:
    await host.confirm(label, [], check=partial(_refused, refusal.reasons))


async def _refused(reasons: list[str]) -> Checked:
    return Checked(False, listed("Not safe now; nothing was written", reasons, "error"))


def summary(proposal: RepairPlan) -> list[Block]:
    return [
        *account_cards(proposal.account),
        *listed("Take care", proposal.cautions, "warning"),
        *listed("What happens", proposal.effects),
        *listed("Instances", proposal.rewritten),
    ]


def listed(title: str, lines: Sequence[str], tone: Tone = "") -> list[Block]:
    return [Card(title, [f"· {line}" for line in lines], tone)] if lines else []
