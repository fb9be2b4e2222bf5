"""Makes a review while showing progress, and words it for a confirmation."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from kubyl_tui.domain.findings import Finding, Level, Unread, Verdict
from kubyl_tui.domain.instances import InstanceCount
from kubyl_tui.domain.patches import describe, merge_patch
from kubyl_tui.features.extensions.removal import Removal
from kubyl_tui.features.extensions.review import TAKEN_ALONG, ChangeReview, review_change
from kubyl_tui.features.extensions.rollout import RollingRevision
from kubyl_tui.features.review.report import MEANING
from kubyl_tui.features.review.ui.cards import LEVEL_TONES, card_of, fix_lines
from kubyl_tui.olm.v1 import kinds
from kubyl_tui.olm.v1.contents import CatalogContents, ClusterCatalog
from kubyl_tui.olm.v1.extension import Extension
from kubyl_tui.olm.v1.outlook import known_catalogs
from kubyl_tui.olm.v1.support import Support
from kubyl_tui.shell.deletion import account_cards
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.registries import reader_for
from kubyl_tui.shell.waiting import with_progress
from widgets.details import Block, Card, Facts
from widgets.words import counted

MOST_ALIKE = 3
_MEANING = MEANING | {Verdict.BLOCKED: "OLM v1 will not complete this, and keeps retrying."}
_HEADINGS = {Level.BLOCKER: "Blockers", Level.WARNING: "Warnings", Level.UNCHECKED: "Unchecked"}


def verdict_card(review: ChangeReview) -> Card:
    extension, start, verdict = review.extension, review.start, review.verdict
    lines = []
    if isinstance(review.rollout, RollingRevision):
        under_way = " → ".join(dict.fromkeys(filter(None, [extension.version, start.version])))
        lines.append(
            f"{extension.package} {under_way} is rolling out. This change does not stop the "
            "rollout."
        )
    elif review.rollout:
        lines.append("A revision may be rolling out. This change would not stop the rollout.")
    if versions := [choice.bundle.version for choice in review.moves]:
        moves = " → ".join(filter(None, [start.version, *versions]))
        said = f"{extension.package} {moves}, from {review.moves[-1].catalog.name}"
        lines.append(f"After that: {said}" if lines else said)
    elif review.catalogs is not None and extension.version and not review.rollout:
        lines.append(f"The extension stays at {extension.version}.")
    return card_of(verdict, _MEANING[verdict], lines)


def review_cards(review: ChangeReview, before: Extension | None = None) -> list[Block]:
    """What is lost comes first, so that no scrolling is needed to see it."""
    cards: list[Block] = [verdict_card(review)]
    if review.losses:
        cards += loss_cards(review.losses)
    cards += account_cards(review.account)
    if before:
        cards.append(_differences(before, review.extension))
    losses = {loss.crd for loss in review.losses}
    alike: dict[tuple[Level, str], list[Finding]] = defaultdict(list)
    for finding in review.findings:
        is_loss = finding.check == "crd-deleted" and finding.subject in losses
        if not is_loss and finding.check != TAKEN_ALONG:
            alike[finding.level, finding.check].append(finding)
    own = review.extension.name, review.extension.package
    for level in Level:
        lines = []
        for found in (found for (of, _), found in alike.items() if of == level):
            for each in found[:MOST_ALIKE]:
                lines.append(
                    f"• {'' if each.subject in own else each.subject + ': '}{each.message}"
                )
            if found[MOST_ALIKE:]:
                lines.append(f"  And {len(found) - MOST_ALIKE:,} more like it.")
            lines += fix_lines(found[0])
        if lines:
            cards.append(Card(_HEADINGS.get(level, "Notes"), lines, LEVEL_TONES[level]))
    return cards


def _differences(before: Extension, after: Extension) -> Facts:
    asked = {
        "Version": [each.wanted or "any" for each in (before, after)],
        "Channels": [", ".join(each.channels) or "all" for each in (before, after)],
    }
    old, new = (each.asking_for("", ()).obj["spec"] for each in (before, after))
    rest = [("Field", ": ".join(change)) for change in describe(merge_patch(old, new), old)]
    return Facts("", [*((name, f"{a} → {b}") for name, (a, b) in asked.items() if a != b), *rest])


def loss_cards(losses: Sequence[InstanceCount] | Unread) -> list[Block]:
    if isinstance(losses, Unread):
        lines = ["The extension's CRDs and all their instances will be deleted.", losses.why]
        return [Card("What will be lost could not be counted", lines, "error")]
    if not losses:
        return [Card("No CRD carries this extension's owner labels", tone="muted")]
    counts = [loss.instances for loss in losses if isinstance(loss.instances, int)]
    instances = counted(sum(counts), "instance")
    if len(counts) < len(losses):
        instances = f"at least {instances}" if any(counts) else "an unknown number of instances"
    title = f"{counted(len(losses), 'CRD')} and {instances} will be deleted, in every namespace"
    cards: list[Block] = [Card(title, list(map(str, losses)), "error")]
    if held := sum(loss.with_finalizers for loss in losses):
        advice = (
            "Without the operator, their deletion can hang. Delete them first, while the "
            "operator runs."
        )
        cards.append(Card(f"Finalizers hold {counted(held, 'instance')}", [advice], "warning"))
    return cards


def removal_cards(extension: Extension, removal: Removal) -> list[Block]:
    going: list[Block] = [
        Card(f"Namespace {name} will be deleted, with everything in it", tone="error")
        for name in removal.namespaces
    ]
    lines = ["None of this can be undone."]
    if not extension.namespace and not going:
        cause = "The extension has no spec.namespace, so OLM v1 made one for it."
        going = [
            Card(
                "The extension's namespace will be deleted, with everything in it", [cause], "error"
            )
        ]
    elif extension.namespace and extension.namespace not in removal.namespaces:
        lines = [f"The namespace {extension.namespace} stays. {lines[0]}"]
    rest = Card("The operator and all else that it installed will be deleted", lines)
    return [*going, *loss_cards(removal.holdings), rest, *account_cards(removal.account)]


async def read_catalogs(host: Host, wanted: Callable[[ClusterCatalog], bool]) -> None:
    """Works from any tab."""
    queries = (kinds.CATALOGS, *kinds.SUPPORT)
    host.watch(queries)
    for query in queries:
        await host.cache[query].settled.wait()
    await CatalogContents.of(host.cache).read(wanted)


async def reviewed(
    host: Host, extension: Extension, before: Extension | None = None
) -> ChangeReview:
    async def work(progress: Callable[[str], None]) -> ChangeReview:
        progress("Reading the catalogs")
        await read_catalogs(host, lambda catalog: extension.selects(catalog.obj))
        catalogs, support = known_catalogs(host.cache), Support.of(host.cache)
        reader = reader_for(host, progress)
        return await review_change(
            host.session.source, extension, catalogs, support, progress, before, reader
        )

    return await with_progress(host, work, f"Reviewing {extension.name}")
