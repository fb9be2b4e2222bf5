"""The catalog package behind an installed operator."""

from kubyl_kube.cache import Cache
from kubyl_tui.hub.package import Package
from kubyl_tui.hub.packages import Packages
from kubyl_tui.operators.catalog_use import catalog_of
from kubyl_tui.operators.join import Operator
from kubyl_tui.review.findings import Unread


def package_behind(cache: Cache, op: Operator) -> tuple[Package | None, str | Unread]:
    """With None comes the reason."""
    if not op.subscription:
        return None, "It has no Subscription, so no catalog upgrades it."
    packages = Packages.of(cache)
    if packages.why_unknown:
        return None, Unread(packages.why_unknown)
    home, catalog = catalog_of(op.subscription)
    found = packages.find(home, catalog, op.package)
    return found, "" if found else f"The catalog {home}/{catalog} does not show this package."
