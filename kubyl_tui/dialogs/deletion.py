"""What a deletion takes with it, as cards for a preview."""

from kubyl_tui.domain.deletion import Account
from widgets.counts import counted
from widgets.details import Block, Card
from widgets.several import first_of

MOST_LINES = 40


def account_cards(account: Account) -> list[Block]:
    cards: list[Block] = []
    if account.not_staying:
        title = f"{counted(len(account.not_staying), 'object')} meant to stay will be deleted too"
        cards.append(
            Card(title, first_of(list(map(str, account.not_staying)), MOST_LINES), "error")
        )
    if rest := [loss for loss in account.losses if loss not in account.not_staying]:
        title = f"Kubernetes will also delete {counted(len(rest), 'object')}"
        lines = first_of(Account(rest).lines(), MOST_LINES)
        cards.append(Card(title, lines, "error" if any(loss.data for loss in rest) else "warning"))
    if account.unknown:
        cards.append(Card("More may be deleted than is listed here", account.unknown, "error"))
    return cards
