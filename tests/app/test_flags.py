"""No command accepts a flag that it would ignore."""

import inspect
from importlib import import_module

import pytest

from kubyl_tui.arguments import parse_args, parser
from kubyl_tui.cli import COMMANDS, main
from kubyl_tui.features.tabs import TABS
from tests.support.kubeconfig import write_config

FLAGS = {
    "--kubeconfig": ("kubeconfig", "file"),
    "--context": ("context", "dev"),
    "--contexts": ("contexts", "prod-*"),
    "--pull-secrets": ("pull_secrets", None),
    "--namespace": ("namespace", "shop"),
    "--all-namespaces": ("all_namespaces", None),
    "--as": ("as_user", "ada"),
    "--as-group": ("as_groups", "ops"),
    "--from": ("dump", "dump.json"),
    "--read-only": ("read_only", None),
    "--accept": ("accept", "warning"),
    "--tab": ("tab", "helm"),
    "--reconcile": ("reconcile", None),
    "--sandbox": ("sandbox", None),
}
LIVE = "--kubeconfig --context --as --as-group --read-only --all-namespaces"
READS = f"{LIVE} --namespace --from"
OBEYED = {
    "": " ".join(FLAGS),
    "--sandbox": "--sandbox --namespace --all-namespaces --read-only --tab --reconcile --accept",
    "--from dump.json": "--from --namespace --all-namespaces --read-only --tab --accept",
    "--version": "",
    **{f"get {tab}": READS for tab in TABS},
    "get extensions": f"{LIVE} --from",
    "get revisions": f"{LIVE} --from",
    "get fleet": f"{READS} --contexts",
    "get fleet --contexts prod-*": f"{LIVE} --namespace --contexts".replace("--context ", ""),
    "review kiln": f"{READS} --accept",
    "review --all": f"{READS} --accept --contexts",
    "review --all --rehearse": f"{LIVE} --namespace --accept --contexts".replace("--read-only", ""),
    "review kiln --to head": f"{READS} --pull-secrets --accept",
    "review kiln --to head --catalog folder --installed 1.0.0": "--read-only --accept",
    "review --bundles old new": "--read-only --accept",
    "approve kiln --version 1 --yes": f"{LIVE} --namespace --accept --contexts",
    "repair kiln --check held --yes": f"{LIVE} --namespace --accept",
    "doctor": READS,
    "doctor --from dump.json": "--from --namespace --all-namespaces --read-only",
    "readiness --olm-v1": READS,
    "dump out.json": f"{LIVE} --namespace",
    "controller": LIVE,
    "completion bash": "",
}


def test_the_table_has_every_command_and_flag():
    root = parser()
    assert set(root.commands) <= {usage.partition(" ")[0] for usage in OBEYED}
    flags = {action.option_strings[-1] for action in root._actions if action.option_strings}
    assert flags == {*FLAGS, "--help", "--version", "--review"}


@pytest.mark.parametrize("usage", OBEYED)
def test_a_flag_arrives_or_is_refused_by_name(capsys, usage):
    for flag, (name, value) in FLAGS.items():
        words = [flag, value] if value else [flag]
        for argv in [*words, *usage.split()], [*usage.split(), *words]:
            if flag in OBEYED[usage].split():
                assert (value or "True") in str(getattr(parse_args(argv), name)), argv
                continue
            with pytest.raises(SystemExit, match="2"):
                parse_args(argv)
            said = capsys.readouterr().err
            # After --bundles, argparse takes the value of an unknown flag for a PACKAGE.
            assert flag in said or usage == "--version" or "PACKAGE" in said, argv
            assert said.count("\n") == 1


@pytest.mark.parametrize("name", parser().commands)
def test_a_command_reads_each_flag_of_its_own(name):
    modules = (module for usage, module in COMMANDS.items() if usage.split()[0] == name)
    source = "".join(inspect.getsource(import_module(f"kubyl_tui.{each}")) for each in modules)
    own = {action.dest for action in parser().commands[name]._actions}
    own -= {"help", "all", *(dest for dest, _ in FLAGS.values())}
    assert own and [dest for dest in own if f"args.{dest}" not in source] == []


CONFLICTS = {
    "--context dev approve kiln --version 1 --context prod": "--context is given twice",
    "approve kiln --version 1 --version 2": "--version is given twice",
    "review kiln --accept warning --accept unchecked": "--accept is given twice",
    "approve kiln --version 1 --timeout 5m": "without --wait does not take --timeout",
    "approve kiln --version 1 --wait --timeout soon": "such as 90s",
    "approve kiln --version 1 --in-order": "without --contexts does not take --in-order",
    "approve kiln --version 1 --contexts a --context b": "add that context to --contexts",
    "review --all --to head": "review --all does not take --to",
    "review kiln --rehearse": "without --all does not take --rehearse",
    "-n shop doctor -A": "--all-namespaces does not take --namespace",
    "-n shop doctor -n all": "--namespace is given twice",
    "--version approve kiln --version 1": "takes nothing else",
    "dump - --force": "does not take --force",
    "controller --despite-olm-v1": "without --install-crds",
}


@pytest.mark.parametrize(("line", "message"), CONFLICTS.items())
def test_no_flag_silently_beats_another(capsys, line, message):
    with pytest.raises(SystemExit, match="2"):
        parse_args(line.split())
    assert message in capsys.readouterr().err


def test_groups_on_both_sides_of_the_command_add_up():
    args = parse_args(["--as", "ada", "--as-group", "a", "doctor", "--as-group", "b", "--as=ada"])
    assert (args.as_user, args.as_groups) == ("ada", ["a", "b"])


def test_help_offers_only_what_a_command_takes():
    text = parser().commands["approve"].format_help()
    assert ("--context " in text, "--pull-secrets" in text, "--from" in text) == (
        True,
        False,
        False,
    )


def test_contexts_that_match_nothing_are_refused_before_connecting(tmp_path, capsys):
    config = write_config(tmp_path / "config", "dev")
    assert main(["get", "fleet", f"--kubeconfig={config}", "--contexts=nope"]) == 2
    assert "no context matches 'nope'" in capsys.readouterr().err
