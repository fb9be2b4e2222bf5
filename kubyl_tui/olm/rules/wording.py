"""The findings that OLM's rules make."""

from kubyl_tui.domain.findings import Finding, Harm, Level, Section

PENDING = "The new CSV will stay Pending."
NEVER = "The new CSV will never reach Succeeded."
PLAN_FAILS = "The InstallPlan will fail."


def finding(
    level: Level, check: str, subject: str, message: str, fix: str = "", harm: Harm = Harm.ORDINARY
) -> Finding:
    return Finding(Section.COMPATIBILITY, level, check, subject, message, fix=fix, harm=harm)


def blocker(
    check: str, subject: str, message: str, fix: str, harm: Harm = Harm.ORDINARY
) -> Finding:
    return finding(Level.BLOCKER, check, subject, message, fix, harm)


def ask_publisher(change: str) -> str:
    return f"Skip this version, and ask its publisher to {change}."


def bundle_fault(check: str, subject: str, message: str, change: str) -> Finding:
    """A blocker that only a new bundle can cure. `change` is what its publisher has to do."""
    return blocker(check, subject, message, ask_publisher(change))
