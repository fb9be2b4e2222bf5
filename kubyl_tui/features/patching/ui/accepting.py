"""Asks why findings are acceptable, and writes them to a file."""

from collections.abc import Sequence

from kubyl_kube.errors import KubeError
from kubyl_tui.domain.findings import Verdict, shorten
from kubyl_tui.features.patching import decisions
from kubyl_tui.features.patching.ui.cards import Shown
from kubyl_tui.features.review.record import PlanRecord, SharedFinding
from kubyl_tui.features.review.verdicts import LEVEL_TONES
from kubyl_tui.shell.forms import Field, Values, ask
from kubyl_tui.shell.host import Host
from widgets.details import Block, Card
from widgets.words import counted, several

AT_A_TIME = 3
"""No more fit on a small screen, and nobody should accept what was not shown."""
LONGEST_MESSAGE = 400


async def accept_shown(host: Host, shown: Shown) -> None:
    records = [PlanRecord(name, each.review) for name, each in shown if each and each.review]
    if len(records) < len(shown):
        raise KubeError("The plan is still being reviewed. Try again when its verdict shows.")
    if not decisions.undecided(records, decisions.read_accepted(host.cache)):
        blocked = any(each.review.verdict == Verdict.BLOCKED for each in records)
        host.tell("A blocker cannot be accepted." if blocked else "No finding is left to accept.")
    elif await ask_to_accept(host, records):
        file = decisions.file_in_use(host.session)
        host.tell(f"Saved in {file}. Commit it, and pass --accept @{file} next time.")


async def ask_to_accept(host: Host, records: Sequence[PlanRecord]) -> bool:
    """Until nothing is left or the user gives up. Whether anything was accepted."""
    saved = False
    while left := decisions.undecided(records, decisions.read_accepted(host.cache)):
        if not await _ask_once(host, left):
            break
        saved = True
    return saved


async def _ask_once(host: Host, left: list[SharedFinding]) -> bool:
    # One reason is never offered for the findings of two operators.
    first = [each for each in left if each.operator == left[0].operator][:AT_A_TIME]
    choices = {f"the {len(first)} below": first} if first[1:] else {}
    choices |= {each.id: [each] for each in left}

    def notes(values: Values) -> list[Block]:
        return [
            Card(
                f"{finding.subject}, on {several(contexts)}",
                [shorten(finding.message, LONGEST_MESSAGE)],
                LEVEL_TONES[finding.level],
            )
            for _, _, finding, contexts in choices[values["finding"]]
        ]

    async def attempt(values: Values) -> None:
        chosen, today = choices[values["finding"]], host.now().date()
        await decisions.accept(host.cache, chosen, values["reason"], values["file"], today)

    fields = {
        "reason": Field("Reason"),
        "finding": Field("Accept", options=list(choices)),
        "file": Field(
            "File",
            "Appends to this file. Its earlier entries count too",
            default=decisions.file_in_use(host.session),
        ),
    }
    title = f"{counted(len(left), 'finding')} to decide on"
    title += f", {len(first)} now" if len(first) < len(left) else ""
    return bool(await ask(host, title, fields, {}, attempt, notes=notes, submit="accept"))
