"""Chooses a repair, shows what it would do, and carries it out."""

from functools import partial

from kubyl_kube.errors import KubeError
from kubyl_tui.dialogs.deletion import account_cards
from kubyl_tui.dialogs.forms import choose_if_many, waiting_for
from kubyl_tui.doctor import journal, repairing
from kubyl_tui.doctor.findings import Finding
from kubyl_tui.doctor.subject import Doctor
from kubyl_tui.host import Host
from kubyl_tui.panes.doctor import listed
from widgets.confirm import Checked
from widgets.details import Block


async def repair(host: Host, finding: Finding) -> None:
    labels = [each.label for each in finding.repairs]
    chosen = await choose_if_many(host, "Which repair?", labels)
    if chosen is None:
        return
    client, label = host.session.writer(), labels[chosen]

    async def prepared() -> repairing.Proposal:
        await host.require(*repairing.permissions(finding.repairs[chosen]))
        return await repairing.prepare(client, finding, label, host.session.namespace)

    try:
        proposal = await waiting_for(host, prepared)
    except repairing.Refused as refusal:
        await host.confirm(label, [], check=partial(_refused, refusal.reasons))
        return
    backup, word = proposal.backup, proposal.word
    kept = f" What was deleted is saved in {backup}" if backup else ""
    try:
        await host.propose(
            proposal.plan,
            summary(proposal),
            word=word,
            prod_word=finding.operators[0].package if finding.operators else host.session.name,
            done=f"Done: {label}.{kept}",
        )
    except KubeError as error:
        if backup and backup in (entry.backup for entry in journal.unfinished(client)):
            raise KubeError(f"The Doctor tab can finish this repair.{kept}\n{error}") from None
        raise
    finally:
        host.reload([Doctor])


async def _refused(reasons: list[str]) -> Checked:
    return Checked(False, listed("Not safe now; nothing was written", reasons, "error"))


def summary(proposal: repairing.Proposal) -> list[Block]:
    effects = list(proposal.repair.effects)
    if proposal.backup and not proposal.repair.saved_as:
        effects.append(f"What is deleted is first saved in {proposal.backup}")
        if proposal.account.losses:
            effects.append("The objects that Kubernetes also deletes are not saved.")
    return [
        *account_cards(proposal.account),
        *listed("Take care", proposal.cautions, "warning"),
        *listed("What happens", effects),
    ]
