"""The k9s plugin entry, the name under kubectl, and the controller's image."""

import json
import sys
import tomllib
from pathlib import Path
from string import Template

import pytest

from kubyl_kube.documents import read_file
from kubyl_kube.dump import Dump
from kubyl_tui import launch
from kubyl_tui.arguments import parse_args
from kubyl_tui.features.lookahead.ui.screen import GraphScreen
from kubyl_tui.features.review.ui.screen import ReviewScreen
from kubyl_tui.sandbox.samples import all_samples
from kubyl_tui.shell.session import Session
from tests.support.cluster import eventually
from tests.support.container import instructions
from tests.support.screens import NOW, on, shows

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "docs" / "examples"
SCRIPTS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]


@pytest.fixture
def opened_from_k9s(monkeypatch):
    """The app that the plugin opens on a package's Subscription, which has a name of its own."""

    def opened(package, name="my-subscription"):
        objects = all_samples(NOW)
        subscriptions = (each for each in objects if each["kind"] == "Subscription")
        [metadata] = [each["metadata"] for each in subscriptions if each["spec"]["name"] == package]
        metadata["name"] = "my-subscription"
        [plugin] = read_file(EXAMPLES / "k9s-plugin.yaml")[0]["plugins"].values()
        assert plugin["command"] in SCRIPTS
        row = {"CONTEXT": "staging", "NAMESPACE": metadata["namespace"], "NAME": name}
        args = parse_args([Template(each).substitute(row) for each in plugin["args"]])
        assert args.context == "staging"
        session = Session(Dump(objects, version="v1.34.3"), "sample", args.namespace, locked=True)
        monkeypatch.setattr(Session, "from_args", lambda args: session)
        monkeypatch.setattr(launch, "_take_keys_from_terminal", lambda: None)
        monkeypatch.setattr(launch, "_run", lambda app: app)
        return launch._on_cluster(args)

    return opened


async def test_the_plugin_opens_the_review_of_the_subscription(opened_from_k9s):
    async with opened_from_k9s("granary").run_test(size=(120, 40)) as pilot:
        assert (await on(pilot, ReviewScreen)).package == "granary"
        await pilot.press("escape")
        await shows(pilot, "my-subscription")


async def test_with_no_plan_the_plugin_opens_the_graph(opened_from_k9s):
    async with opened_from_k9s("almanac").run_test(size=(120, 40)) as pilot:
        await on(pilot, GraphScreen)


async def test_a_subscription_that_is_gone_opens_no_other_review(opened_from_k9s):
    async with opened_from_k9s("granary", "gone").run_test(size=(120, 40)) as pilot:
        said = "This list has no row named gone."
        await eventually(lambda: said in [each.message for each in pilot.app._notifications])
        assert pilot.app.screen is pilot.app.workspace


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("", "--review needs -n"),
        ("-n shop --tab helm", "does not take --tab"),
        ("-n shop --sandbox", "does not take --review"),
        ("-n shop doctor", "does not take --review"),
    ],
)
def test_a_review_that_could_not_open_is_refused(flags, said, capsys):
    with pytest.raises(SystemExit):
        parse_args(["--review", "kiln", *flags.split()])
    assert said in capsys.readouterr().err


@pytest.mark.parametrize(
    ("script", "name"), [("kubyl-tui", "kubyl-tui"), ("kubectl-kubyl", "kubectl kubyl")]
)
def test_usage_names_the_program_as_it_was_typed(script, name, monkeypatch, capsys):
    assert script in SCRIPTS
    monkeypatch.setattr(sys, "argv", [f"/usr/bin/{script}", "doctor", "--help"])
    with pytest.raises(SystemExit):
        parse_args()
    assert capsys.readouterr().out.startswith(f"usage: {name} doctor ")


def test_the_image_fits_the_controllers_deployment():
    pod = read_file(EXAMPLES / "controller.yaml")[-1]["spec"]["template"]["spec"]
    [entrypoint], [default] = (map(json.loads, instructions(n)) for n in ("ENTRYPOINT", "CMD"))
    assert entrypoint == pod["containers"][0]["command"] and entrypoint[0] in SCRIPTS
    assert parse_args(default).command == "controller"
    assert instructions("USER") == [str(pod["securityContext"]["runAsUser"])]
