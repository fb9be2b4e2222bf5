"""The commands and their flags."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from kubyl_tui.tabs import TABS
from widgets.plain import plain

_CONNECTION_DEFAULTS: dict[str, object] = {
    "kubeconfig": None,
    "context": "",
    "namespace": "",
    "as_user": "",
    "as_groups": [],
    "dump": None,
    "read_only": False,
    "contexts": (),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {plain(message)} (see --help)\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"kubyl-tui {version('kubyl-tui')}")
        parser.exit()


def _given(text: str) -> str:
    # An unset shell variable must not stand for the current context, or for the user's own rights.
    if not text:
        raise argparse.ArgumentTypeError("the value is empty")
    return text


def _path(text: str) -> Path:
    return Path(os.path.expanduser(_given(text)))  # noqa: PTH111 (pathlib's raises on ~nobody)


def _namespace(text: str) -> str:
    """The header says `ns all` for every namespace, so `all` cannot mean one of that name."""
    return "" if text == "all" else _given(text)


def _names(text: str) -> tuple[str, ...]:
    return tuple(_given(name.strip()) for name in text.split(","))


def _connection_flags() -> _Parser:
    # With defaults suppressed, a command does not undo the flags that came before it.
    flags = _Parser(add_help=False, argument_default=argparse.SUPPRESS)
    add = flags.add_argument_group("connection").add_argument
    add("--kubeconfig", type=_path, metavar="FILE", help="in place of $KUBECONFIG")
    add("--context", type=_given, metavar="NAME", help="in place of the current context")
    add("--contexts", type=_names, metavar="A,B", help="the fleet's contexts: names or globs")
    add("-n", "--namespace", type=_namespace, metavar="NAME", help="one namespace only")
    add(
        "-A",
        "--all-namespaces",
        dest="namespace",
        action="store_const",
        const="",
        help="all namespaces (the default)",
    )
    add("--as", dest="as_user", type=_given, metavar="USER", help="impersonate a user")
    add(
        "--as-group",
        dest="as_groups",
        type=_given,
        action="append",
        metavar="GROUP",
        help="and a group",
    )
    add("--from", dest="dump", type=_path, metavar="PATH", help="read a dump, not a cluster")
    add("--read-only", action="store_true", help="refuse every write")
    return flags


def parser() -> argparse.ArgumentParser:
    connection = _connection_flags()
    root = _Parser(
        prog="kubyl-tui",
        description="See what an operator upgrade will do before you approve it.",
        epilog="With no command, opens the app. Exit status: 0 well, 1 a finding, 2 an error.",
        parents=[connection],
        allow_abbrev=False,
    )
    root.add_argument("--version", action=_Version, nargs=0, help="print the version")
    root.add_argument("--tab", choices=TABS, default="operators", help="the tab to open")
    root.add_argument("--reconcile", action="store_true", help="run the embedded reconciler")
    root.add_argument("--sandbox", action="store_true", help="open a local cluster with samples")
    commands = root.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(
            name, help=summary, description=summary, parents=[connection], allow_abbrev=False
        )

    get = command("get", "print a tab's rows")
    get.add_argument("subject", choices=TABS)
    get.add_argument("-o", "--output", choices=["json"])

    review = command("review", "say what a waiting upgrade will do")
    subject = review.add_mutually_exclusive_group(required=True)
    subject.add_argument("package", nargs="?", metavar="PACKAGE")
    subject.add_argument(
        "--bundles", nargs=2, type=_path, metavar=("OLD", "NEW"), help="compare two bundle folders"
    )
    review.add_argument("-o", "--output", choices=["json", "markdown"])

    approve = command("approve", "approve the plan for one exact version")
    approve.add_argument("package", metavar="PACKAGE")
    approve.add_argument("--version", required=True, help="refuse any other version")
    approve.add_argument("--yes", action="store_true", help="do not ask")
    approve.add_argument("--confirm", default="", metavar="PACKAGE", help="needed on PROD")
    for checked in (review, approve):
        checked.add_argument(
            "--accept", default="", metavar="LEVELS", help="warning, unchecked or warning,unchecked"
        )

    doctor = command("doctor", "say why operators are stuck")
    readiness = command("readiness", "say what stands in the way of a cluster upgrade")
    target = readiness.add_mutually_exclusive_group(required=True)
    target.add_argument("--kubernetes", type=_given, metavar="X.Y")
    target.add_argument("--openshift", type=_given, metavar="X.Y")
    target.add_argument("--olm-v1", action="store_true", help="moving operators to OLM v1")
    for report in (doctor, readiness):
        report.add_argument("-o", "--output", choices=["json"])

    dump = command("dump", "save what review and doctor need, for --from")
    dump.add_argument("file", type=_path, metavar="FILE")
    dump.add_argument("--force", action="store_true", help="replace the file if it exists")

    controller = command("controller", "run the reconciler with no screen")
    controller.add_argument("--install-crds", action="store_true", help="create missing CRDs first")

    completion = commands.add_parser("completion", help="print a shell's completion script")
    completion.add_argument("shell", choices=["bash", "zsh", "fish"])
    return root


def parse_args(argv: Sequence[str] | None = None) -> argparse.Namespace:
    root = parser()
    args = root.parse_args(argv, argparse.Namespace(**_CONNECTION_DEFAULTS))
    cluster_flags = args.kubeconfig or args.context or args.as_user or args.as_groups
    cluster_flags = cluster_flags or args.contexts
    if args.sandbox and (args.command or args.dump or cluster_flags):
        root.error("--sandbox opens the app on its own cluster; it takes no command or source")
    if args.dump and (cluster_flags or args.reconcile):
        root.error("--from reads a dump, so it takes no flags that need a cluster")
    return args
