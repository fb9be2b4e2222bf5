"""What a deletion takes with it, as the cards of a preview."""

from kubyl_tui.domain.deletion import Account
from widgets.details import Card
from widgets.words import counted

FINDING_LOSSES = "Finding what else would be deleted…"


def account_cards(account: Account) -> list[Card]:
    cards = []
    if account.not_staying:
        title = f"{counted(len(account.not_staying), 'object')} meant to stay will be deleted too"
        cards.append(Card(title, Account(account.not_staying).lines(), "error"))
    told = {loss.identity for loss in account.not_staying}
    if rest := [loss for loss in account.losses if loss.identity not in told]:
        title = f"Kubernetes will also delete {counted(len(rest), 'object')}"
        if data := sum(loss.data for loss in rest):
            title += f", {data:,} with data"
        cards.append(Card(title, Account(rest).lines(), "error" if data else "warning"))
    if account.unknown:
        cards.append(Card("More may be deleted than is listed here", account.unknown, "error"))
    return sorted(cards, key=lambda card: card.tone != "error")
