"""What an install will create, and what to know first."""

from kubyl_kube.kinds import NAMESPACES
from kubyl_tui.dialogs.review.cards import LEVEL_TONES
from kubyl_tui.lifecycle.installation import Installation
from kubyl_tui.lifecycle.wish import MANUAL
from kubyl_tui.operators import groups
from kubyl_tui.operators.kinds import OPERATOR_GROUPS
from kubyl_tui.review.findings import Level
from widgets.details import Block, Card, Facts

_TITLES = {Level.WARNING: "Before you go on", Level.UNCHECKED: "Not checked", Level.INFO: "Note"}


def summary(installation: Installation, *, approves: bool) -> list[Block]:
    wish = installation.wish
    cards = [
        Card(title, [f"• {message}" for message in messages], LEVEL_TONES[level])
        for level, title in _TITLES.items()
        if (messages := [each.message for each in installation.findings if each.level == level])
    ]
    namespace, group = (
        "new" if installation.makes(resource) else "exists"
        for resource in (NAMESPACES, OPERATOR_GROUPS)
    )
    source = f"channel {wish.channel.name} of {wish.offer.package.catalog_name}"
    facts = [
        ("Namespace", f"{wish.namespace} ({namespace})"),
        ("OperatorGroup", f"{installation.group} ({group}), for {groups.describe(wish.targets)}"),
        ("Subscription", f"{wish.package} (new), to {source}"),
        ("Version", f"{wish.entry.version} ({wish.entry.name})"),
        ("Approval", _approval(installation, approves)),
    ]
    return [Facts("", facts), *cards]


def _approval(installation: Installation, approves: bool) -> str:
    wish = installation.wish
    if wish.approval != MANUAL:
        return "Automatic: it follows the channel, with no review."
    first = (
        "The first plan is approved for you, with the rights that it asks for, if it installs just"
        " this and its review finds nothing else."
        if approves
        else "You may not approve plans here (RBAC), so the install waits for someone who may."
    )
    return f"Manual: it stays on {wish.entry.version} until an upgrade is approved. {first}"
