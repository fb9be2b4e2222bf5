"""Whether the new version can watch the namespaces that its OperatorGroup targets."""

from collections.abc import Iterator

from kubyl_kube.objects import Json, name_of, text_at
from kubyl_tui.domain.findings import Finding, Level, Section, Unread
from kubyl_tui.features.review.upgrade import Surroundings, Upgrade
from kubyl_tui.olm.bundles.bundle import Bundle, webhooks
from kubyl_tui.olm.groups import needed_modes, supported_modes
from widgets.words import counted


def mode_findings(upgrade: Upgrade, csv: Json | None, around: Surroundings) -> Iterator[Finding]:
    yield from _group_findings(csv, around)
    if not csv:
        return
    modes = supported_modes(csv)
    if isinstance(upgrade.old, Bundle):
        before = supported_modes(upgrade.old.csv)
        # On a cluster the group decides. An author must think of everyone who uses the mode.
        anyone = isinstance(around.groups, Unread) and around.groups.needs_cluster
        for mode in sorted(before - modes):
            level = Level.WARNING if anyone else Level.INFO
            yield _finding(level, mode, f"The {mode} install mode is no longer supported.")
        for mode in sorted(modes - before):
            yield _finding(Level.INFO, mode, f"The {mode} install mode is now supported.")
    converts = any(hook.get("type") == "ConversionWebhook" for hook in webhooks(csv))
    if converts and (others := sorted(modes - {"AllNamespaces"})):
        message = (
            "OLM installs a conversion webhook only if AllNamespaces is the sole install mode."
        )
        yield _finding(Level.BLOCKER, ", ".join(others), message)


def _group_findings(csv: Json | None, around: Surroundings) -> Iterator[Finding]:
    groups, targets = around.groups, around.targets
    if isinstance(groups, Unread):
        what = "the install modes against the OperatorGroup"
        yield groups.finding(Section.COMPATIBILITY, "install-mode", "OperatorGroup", what)
        return
    if targets is None:
        found = counted(len(groups), "OperatorGroup")
        message = f"The namespace {around.namespace} has {found}, and OLM needs exactly one."
        yield _finding(Level.BLOCKER, "OperatorGroup", message)
        return
    subject = f"OperatorGroup {name_of(groups[0])}"
    if account := text_at(groups[0], "spec", "serviceAccountName"):
        unread = Unread(f"OLM will act as ServiceAccount {account}, whose rights were not tried")
        yield unread.finding(Section.COMPATIBILITY, "scoped-install", subject, "the plan's steps")
    if not targets:
        yield _finding(
            Level.BLOCKER, subject, "Its selector matches no namespace: the CSV will fail."
        )
    elif csv:
        needed = needed_modes(around.namespace, targets)
        if missing := " and ".join(sorted(needed - supported_modes(csv))):
            message = f"Needs {missing}, which the new version does not support: the CSV will fail."
            yield _finding(Level.BLOCKER, subject, message)
        else:
            message = f"Needs {' and '.join(sorted(needed))}, which the new version supports."
            yield _finding(Level.INFO, subject, message)


def _finding(level: Level, subject: str, message: str) -> Finding:
    return Finding(Section.COMPATIBILITY, level, "install-mode", subject, message)
