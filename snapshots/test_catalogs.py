"""The Catalogs tab's forms and previews."""

import pytest

from kubyl_tui.domain.deletion import Account
from kubyl_tui.features.catalogs.specs import values_of
from kubyl_tui.features.catalogs.ui.forms import CLUSTER_CATALOG_FIELDS, source_form
from kubyl_tui.features.catalogs.ui.remove import Users, removal_cards
from kubyl_tui.olm.catalogs import dependents
from kubyl_tui.sandbox.sample_extensions import extension_objects
from kubyl_tui.shell.forms import Form
from snapshots.test_hub import SMALL, V0, pressing
from tests.support.screens import NOW, app_on_dump
from widgets.confirm import ConfirmDialog


def removal(row):
    users = Users(row.obj, dependents(row.obj, V0), "")
    cards = removal_cards(row, users, Account())
    return ConfirmDialog("Remove CatalogSource", cards, word="sample-catalog")


CATALOG_SCREENS = {
    "cluster_catalog": ("j", "and maybe more", None),
    "new_source": (
        "",
        "Pull secrets",
        lambda row: Form("New CatalogSource", source_form(["olm"]), {}),
    ),
    "edit_cluster_catalog": (
        "j",
        "Availability",
        lambda row: Form("Edit ClusterCatalog", CLUSTER_CATALOG_FIELDS, values_of(row.obj)),
    ),
    "remove": ("", "7 Subscriptions depend on it", removal),
}


@pytest.mark.parametrize("name", CATALOG_SCREENS)
def test_catalogs(snap_compare, name):
    keys, expected, dialog = CATALOG_SCREENS[name]
    app = app_on_dump([*V0, *extension_objects(NOW)], tab="catalogs")
    assert snap_compare(app, terminal_size=SMALL, run_before=pressing(keys, expected, then=dialog))
