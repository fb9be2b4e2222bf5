"""Runs the manual's own commands with the real kubectl, beside the open app."""

import asyncio
import os
import re
import subprocess

from kubyl_kube.kinds import CONFIG_MAPS
from tests.revisions.cluster import install
from tests.support.cluster import eventually
from tests.support.screens import app_on_cluster, screen_text, select, shows


async def test_a_to_b_to_a(plane, client, pytestconfig):
    await install(client)
    plane.start_controllers()
    manual = (pytestconfig.rootpath / "docs/guides/roll-out-a-cod.md").read_text()
    apply, patch, apply_again, clean_up, remove_crds = re.findall("```sh\n(.*?)```", manual, re.S)
    path = f"{plane.programs}{os.pathsep}{os.environ['PATH']}"

    async def run(commands):
        done = await asyncio.to_thread(
            subprocess.run,
            ["sh", "-ec", commands],
            cwd=pytestconfig.rootpath,
            env=os.environ | {"PATH": path, "KUBECONFIG": str(plane.kubeconfig)},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    app = app_on_cluster(plane, tab="revisions", reconcile=True)

    async def listed(**statuses):
        def check():
            rows = re.findall(r"[├└] cod-example-(\d) +\d +. (\w+)", screen_text(app))
            return {f"revision_{number}": word for number, word in rows} == statuses

        await eventually(check)

    async with app.run_test(size=(120, 40)) as pilot:
        await shows(pilot, "no ClusterObjectDeployments")
        message, uid, owner = (await run(apply))[-1].split()
        assert (message, owner) == ("A", "cod-example-1")
        await listed(revision_1="Ready")

        assert (await run(patch))[-1].split() == ["B", uid, "cod-example-2"]
        await listed(revision_1="Archived", revision_2="Ready")

        *_, first, second, third, last = await run(apply_again)
        assert [row.split()[2] for row in (first, second, third)] == ["1", "2", "3"]
        assert last.split() == ["A", uid, "cod-example-3"]
        await listed(revision_1="Archived", revision_2="Archived", revision_3="Ready")

        await select(pilot, "cod-example-3")
        await pilot.press("d")
        await shows(pilot, "revision 2 → revision 3", "-   message: B", "+   message: A")
        await pilot.press("escape", "l")
        await shows(pilot, "Reconciler log of cod-example", "cod-example-3")
        await pilot.press("escape")

        await run(clean_up)
        assert await client.find(CONFIG_MAPS.ref("cod-example", "default")) is None
        await listed()
        await run(remove_crds)
        await shows(pilot, "serves no ClusterObjectDeployments")
