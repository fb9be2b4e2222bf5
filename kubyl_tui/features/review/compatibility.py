"""What the new version needs of the cluster, and what its catalog says against it."""

from collections.abc import Iterator

from kubyl_kube.objects import (
    Json,
    condition,
    dig,
    is_true,
    mapping_at,
    mappings_at,
    qualified,
    text_at,
)
from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.findings import Finding, Level, Section, Unread
from kubyl_tui.features.review.install_modes import mode_findings
from kubyl_tui.features.review.platform import platform_findings
from kubyl_tui.features.review.upgrade import Surroundings, Upgrade
from kubyl_tui.olm.bundles.bundle import Bundle
from kubyl_tui.olm.csvs import described_crds
from kubyl_tui.olm.platform import values_of
from kubyl_tui.olm.upgradeable import decide

_CONSEQUENCE = "Approval updates the CRDs at once; the new version starts when the hold ends."


def compatibility_findings(upgrade: Upgrade, around: Surroundings) -> Iterator[Finding]:
    if isinstance(upgrade.new, Bundle):
        csv: Json | None = upgrade.new.csv
        yield from _unserved_owned(upgrade.new)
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
            yield served.finding(Section.COMPATIBILITY, "missing-api", api, "that it is served")
        elif not served:
            message = "The new version needs this API, and the cluster does not serve it."
            yield _finding(Level.BLOCKER, "missing-api", api, message)


def _channels(package: Json | Unread | None) -> list[Json]:
    return mappings_at(package, "status", "channels")


def _as_the_catalog_tells(name: str, package: Json | Unread | None) -> Json | None:
    """A catalog describes only the head of each channel."""
    for channel in _channels(package):
        if channel.get("currentCSV") == name and (head := mapping_at(channel, "currentCSVDesc")):
            return {"metadata": {"annotations": head.get("annotations")}, "spec": head}
    return None


def _unserved_owned(bundle: Bundle) -> Iterator[Finding]:
    # Of several entries for one CRD, OLM checks only the last.
    owned = {entry["name"]: entry.get("version") for entry in described_crds(bundle.csv, "owned")}
    for name, version in owned.items():
        if name in bundle.crds and version not in bundle.crds[name].served:
            message = f"The CSV owns {version}, which its CRD does not serve: it will stay Pending."
            yield _finding(Level.BLOCKER, "owned-version", name, message)


def _deprecations(upgrade: Upgrade, around: Surroundings) -> Iterator[Finding]:
    move, subscriptions, package = upgrade.move, around.subscriptions, around.package
    for unread in (subscriptions, package):
        if isinstance(unread, Unread):
            yield unread.finding(Section.COMPATIBILITY, "deprecated", move.package, "deprecations")
            break
    listed = [] if isinstance(subscriptions, Unread) else subscriptions
    subscription = next((s for s in listed if dig(s, "spec", "name") == move.package), {})
    channel = dig(subscription, "spec", "channel") or dig(package, "status", "defaultChannel")
    notices = {f"package {move.package}": text_at(package, "status", "deprecation", "message")}
    for offered in _channels(package):
        if offered.get("name") == channel:
            notices[f"channel {channel}"] = text_at(offered, "deprecation", "message")
        for entry in mappings_at(offered, "entries"):
            if entry.get("name") == move.csv and dig(entry, "deprecation"):
                notices[move.csv] = text_at(entry, "deprecation", "message")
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
            yield _finding(Level.WARNING, "deprecated", subject, f"Deprecated: {notice}")
    if is_true(subscription, "BundleDeprecated"):
        notice = text_at(condition(subscription, "BundleDeprecated"), "message")
        yield _finding(Level.INFO, "deprecated", move.from_csv or move.csv, f"Deprecated: {notice}")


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
                f"Its conversion webhook's Service {name} is gone. An instance that needs"
                " converting cannot be read, and OLM refuses an upgrade when it cannot list them."
            )
            yield _finding(Level.WARNING, "conversion-service", pair.name, message)


def _finding(level: Level, check: str, subject: str, message: str) -> Finding:
    return Finding(Section.COMPATIBILITY, level, check, subject, message)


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
    yield Finding(Section.CONDITION, level, "upgradeable", subject, message)
