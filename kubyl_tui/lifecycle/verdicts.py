"""The findings of an install's checks, in the levels of the upgrade review."""

from kubyl_tui.review.findings import Finding, Level, Section, Unread


def finding(level: Level, check: str, message: str) -> Finding:
    return Finding(Section.COMPATIBILITY, level, check, "", message)


def refusal(check: str, message: str) -> Finding:
    return finding(Level.BLOCKER, check, message)


def unchecked(check: str, what: str, unread: Unread) -> Finding:
    return unread.finding(Section.COMPATIBILITY, check, "", what)


def warning(check: str, message: str) -> Finding:
    return finding(Level.WARNING, check, message)
