"""The manual's example of a new tab, run as written."""

import re
import sys
from pathlib import Path
from types import ModuleType

from kubyl_kube.changes import Delete, Plan, Seen
from kubyl_kube.feed import Query
from kubyl_kube.kinds import SERVICES
from kubyl_kube.objects import created_at, key_of, name_of, new
from kubyl_tui.features.tabs import TABS, Tab
from kubyl_tui.shell.actions import Action
from kubyl_tui.shell.pane import Pane
from kubyl_tui.shell.subjects import Column, Subject
from tests.support.cluster import eventually
from tests.support.screens import app_on_cluster, burst, checked, loaded, select
from widgets.details import Card

USED = Delete, Plan, Seen, Query, created_at, key_of, name_of, Action, Pane, Column, Subject, Card


async def test_a_tab_takes_one_module_and_one_line(plane, client, monkeypatch, pytestconfig):
    manual = Path(pytestconfig.rootpath, "docs/architecture.md").read_text()
    module = ModuleType("services")
    vars(module).update({each.__name__: each for each in USED}, SERVICES=SERVICES)
    exec(re.search("```python\n(.*?)```", manual, re.S)[1], vars(module))
    monkeypatch.setitem(sys.modules, "services", module)
    monkeypatch.setitem(TABS, "services", Tab("Services", "services", "services", "Svc", ()))

    shop = new(SERVICES, "shop", "default", spec={"ports": [{"port": 80}]})
    await client.create(SERVICES, shop)
    async with app_on_cluster(plane).run_test(size=(140, 30)) as pilot:
        await loaded(pilot)
        await burst(pilot, ":services\r")
        await eventually(lambda: pilot.app.workspace.tab == "services")
        await select(pilot, "shop")
        await pilot.press("ctrl+d")
        await checked(pilot)
        await pilot.press("y")

        async def gone():
            return not await client.find(SERVICES.ref_to(shop))

        await eventually(gone)
