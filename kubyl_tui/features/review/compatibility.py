"""What the new version needs of the cluster, and what its catalog says against it."""

from collections.abc import Iterator

from kubyl_kube.objects import (
    Json,
    condition,
    is_true,
    name_of,
    qualified,
    text_at,
)
from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.findings import Finding, Level, Section, Unread
from kubyl_tui.features.review.install_modes import mode_findings
from kubyl_tui.features.review.platform import platform_findings
from kubyl_tui.features.review.upgrade import Surroundings, Upgrade
from kubyl_tui.olm.bundles.bundle import Bundle
from kubyl_tui.olm.packages.package import channels_of
from kubyl_tui.olm.platform import values_of
from kubyl_tui.olm.rules.judging import rule_findings
from kubyl_tui.olm.rules.wording import blocker, finding
from kubyl_tui.olm.upgradeable import decide

_CONSEQUENCE = "Approval updates the CRDs at once; the new version starts when the hold ends."


def compatibility_findings(upgrade: Upgrade, around: Surroundings) -> Iterator[Finding]:
    if isinstance(upgrade.new, Bundle):
        csv: Json | None = upgrade.new.csv
        old = upgrade.old.csv if isinstance(upgrade.old, Bundle) else _stub(upgrade.move.from_csv)
        yield from rule_findings(old, upgrade.new, upgrade.crds, around.neighbours)
    else:
        csv = _as_the_catalog_tells(upgrade.move.csv, around.package)
        what = "the APIs it needs" if csv else "minKubeVersion, install modes and the APIs it needs"
        yield upgrade.new.finding(Section.COMPATIBILITY, "compatibility", upgrade.move.csv, what)
    yield from platform_findings(upgrade, csv, around)
    yield from mode_findings(upgrade, csv, around)
    yield from _deprecations(upgrade, around)
    yield from _conversion_services(upgrade, around)
    for api, served in around.apis.items():
        if isinstance(served, Unread):
            yield served.finding(
                Section.COMPATIBILITY, "missing-api", api, "that the cluster serves this API"
            )
        elif not served:
            message = f"The new version needs {api}, and the cluster does not serve that API."
            fix = "Install what provides that API first, or choose a version that does without it."
            yield blocker("missing-api", api, message, fix)


def _stub(name: str) -> Json:
    """Stands for an installed CSV that is absent or unread, so that it counts as no rival."""
    return {"metadata": {"name": name}}


def _as_the_catalog_tells(name: str, package: Json | Unread | None) -> Json | None:
    """A catalog describes only the head of each channel."""
    heads = (channel.head for channel in channels_of(package).values())
    return next((head for head in heads if name_of(head) == name and head["spec"]), None)


def _deprecations(upgrade: Upgrade, around: Surroundings) -> Iterator[Finding]:
    move, subscriptions, package = upgrade.move, around.subscriptions, around.package
    for unread in (subscriptions, package):
        if isinstance(unread, Unread):
            yield unread.finding(Section.COMPATIBILITY, "deprecated", move.package, "deprecations")
            break
    subscription, channel = around.subscription_to(move.package), around.channel_of(move.package)
    notices = {f"package {move.package}": text_at(package, "status", "deprecation", "message")}
    for offered in channels_of(package).values():
        if offered.name == channel:
            notices[f"channel {channel}"] = offered.deprecation
        for entry in offered.entries:
            if entry.name == move.csv and entry.deprecation:
                notices[move.csv] = entry.deprecation
    for kind, subject in (
        ("Package", f"package {move.package}"),
        ("Channel", f"channel {channel}"),
    ):
        if is_true(subscription, f"{kind}Deprecated") and not notices.get(subject):
            notices[subject] = text_at(condition(subscription, f"{kind}Deprecated"), "message")
    if values_of(upgrade.properties, "olm.deprecated") and not notices.get(move.csv):
        notices[move.csv] = "the bundle has the property olm.deprecated"
    for subject, notice in notices.items():
        if notice:
            fix = "Follow the catalog's notice, and plan a move to what is still supported."
            yield finding(Level.WARNING, "deprecated", subject, f"Deprecated: {notice}", fix)
    if is_true(subscription, "BundleDeprecated"):
        notice = text_at(condition(subscription, "BundleDeprecated"), "message")
        yield finding(Level.INFO, "deprecated", move.from_csv or move.csv, f"Deprecated: {notice}")


def _conversion_services(upgrade: Upgrade, around: Surroundings) -> Iterator[Finding]:
    for pair in upgrade.crds:
        if pair.name not in around.services or not isinstance(pair.old, Crd):
            continue
        service, address = around.services[pair.name], pair.old.webhook_service
        name = qualified(text_at(address, "namespace"), text_at(address, "name"))
        if isinstance(service, Unread):
            what = f"its conversion webhook's Service {name}"
            yield service.finding(Section.COMPATIBILITY, "conversion-service", pair.name, what)
        elif service is None:
            message = (
                f"The conversion webhook's Service {name} is gone. An instance that needs"
                " converting cannot be read, and OLM refuses an upgrade when it cannot list them."
            )
            fix = "Bring the Service back, or set the CRD's spec.conversion.strategy to None."
            yield finding(Level.WARNING, "conversion-service", pair.name, message, fix)


def hold_findings(upgrade: Upgrade, around: Surroundings) -> Iterator[Finding]:
    if upgrade.old is None:
        return
    subject = f"OperatorCondition {upgrade.move.from_csv}"
    if isinstance(around.condition, Unread):
        what = "whether the running operator will hold the upgrade"
        yield around.condition.finding(Section.CONDITION, "upgradeable", subject, what)
        return
    held, why = decide(around.condition or {})
    level, message = (Level.WARNING, f"{why} {_CONSEQUENCE}") if held else (Level.INFO, why)
    fix = "Wait until the operator allows the upgrade, or override its Upgradeable condition."
    yield Finding(
        Section.CONDITION, level, "upgradeable", subject, message, fix=fix if held else ""
    )
