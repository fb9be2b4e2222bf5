"""The sandbox as a user first meets it, before any of its controllers has run."""

import asyncio
import json
from datetime import UTC, datetime, timedelta

import pytest

from kubyl_kube.kinds import CRDS, SERVICE_ACCOUNTS
from kubyl_kube.objects import condition, namespace_of, parse_time
from kubyl_tui.cli import main
from kubyl_tui.olm.kinds import CSVS, SUBSCRIPTIONS
from kubyl_tui.sandbox.session import fill


@pytest.fixture(scope="module", autouse=True)
def filled(plane):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plane, "start_controllers", lambda: None)
        asyncio.run(fill(plane))


async def test_nothing_makes_the_server_hold_up_a_dry_run(client):
    established = condition(await client.get(CRDS.ref(str(CSVS))), "Established")
    assert parse_time(established["lastTransitionTime"]) < datetime.now(UTC) - timedelta(days=1)
    accounts = await client.list_all(SERVICE_ACCOUNTS, fields="metadata.name=default")
    homes = set(map(namespace_of, await client.list_all(SUBSCRIPTIONS)))
    assert homes <= set(map(namespace_of, accounts))


@pytest.mark.parametrize(("version", "verdict"), [("1.1.1", "clean"), ("2.0.0", "risky")])
def test_an_extensions_upgrade_is_checked_in_full(plane, capsys, version, verdict):
    main(["review", "beacon", "--to", version, "-o", "json", "--kubeconfig", str(plane.kubeconfig)])
    out = capsys.readouterr().out
    assert json.loads(out)["verdict"] == verdict and "Could not check" not in out, out
