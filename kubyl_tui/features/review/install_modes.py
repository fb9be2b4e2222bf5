"""Whether the new version can watch the namespaces that its OperatorGroup targets."""

from collections.abc import Iterator

from kubyl_kube.objects import Json, name_of
from kubyl_tui.domain.findings import Finding, Level, Section, Unread
from kubyl_tui.features.review.upgrade import Surroundings, Upgrade
from kubyl_tui.olm.bundles.bundle import Bundle
from kubyl_tui.olm.groups import needed_modes, supported_modes
from kubyl_tui.olm.rules.wording import ask_publisher, finding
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
        if anyone and before and not before & modes:
            message = (
                "The new version supports no install mode that the old one does, so its CSV will"
                " fail wherever the old version runs."
            )
            fix = (
                "Change the OperatorGroup's target namespaces along with the upgrade, or reinstall."
            )
            yield _finding(Level.BLOCKER, "installModes", message, fix)
        for mode in sorted(before - modes):
            message = f"The {mode} install mode is no longer supported."
            fix = f"Where an OperatorGroup relies on {mode}, change its target namespaces first."
            yield (
                _finding(Level.WARNING, mode, message, fix)
                if anyone
                else _finding(Level.INFO, mode, message)
            )
        for mode in sorted(modes - before):
            yield _finding(Level.INFO, mode, f"The {mode} install mode is now supported.")


def _group_findings(csv: Json | None, around: Surroundings) -> Iterator[Finding]:
    groups, targets = around.groups, around.targets
    if isinstance(groups, Unread):
        what = "the install modes against the OperatorGroup"
        yield groups.finding(Section.COMPATIBILITY, "install-mode", "OperatorGroup", what)
        return
    if targets is None:
        found = counted(len(groups), "OperatorGroup")
        message = f"The namespace {around.namespace} has {found}, and OLM needs exactly one."
        fix = "Delete all but one OperatorGroup." if groups else "Create an OperatorGroup there."
        yield _finding(Level.BLOCKER, "OperatorGroup", message, fix)
        return
    subject = f"OperatorGroup {name_of(groups[0])}"
    if not targets:
        message = "The OperatorGroup's selector matches no namespace: the CSV will fail."
        fix = "Label a namespace to match the selector, or set spec.targetNamespaces."
        yield _finding(Level.BLOCKER, subject, message, fix)
    elif csv:
        needed = needed_modes(around.namespace, targets)
        if missing := " and ".join(sorted(needed - supported_modes(csv))):
            message = (
                f"The OperatorGroup needs the install mode {missing}, which the new version"
                " does not support: the CSV will fail."
            )
            fix = ask_publisher(f"support {missing}")
            if offered := " or ".join(sorted(supported_modes(csv))):
                fix = f"Set the OperatorGroup's targets to fit {offered}, or skip this version."
            yield _finding(Level.BLOCKER, subject, message, fix)
        else:
            message = f"The new version supports the install mode {' and '.join(sorted(needed))}."
            yield _finding(Level.INFO, subject, message)


def _finding(level: Level, subject: str, message: str, fix: str = "") -> Finding:
    return finding(level, "install-mode", subject, message, fix)
