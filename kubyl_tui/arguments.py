"""The commands and their flags. A flag that would have no effect is an error."""

import argparse
import os
import re
import sys
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn

from kubyl_tui.features.tabs import TABS
from widgets.plain import plain

_CLUSTER = {"--kubeconfig", "--context", "--as", "--as-group"}
_SCOPE = {"--namespace", "--all-namespaces"}
_READING = {*_CLUSTER, *_SCOPE, "--from", "--read-only"}
_AHEAD = {"--channel", "--catalog", "--installed"}
_OF_THE_APP = {"--tab", "--reconcile", "--sandbox", "--review"}
_TAKES: dict[str | None, set[str]] = {
    None: {*_READING, *_OF_THE_APP, "--contexts", "--pull-secrets", "--accept"},
    "get": {*_READING, "--contexts"},
    "review": {*_READING, "--pull-secrets", "--contexts", "--accept"},
    "approve": {*_READING, "--contexts", "--accept"} - {"--from"},
    "doctor": _READING,
    "repair": {*_READING, "--accept"} - {"--from"},
    "readiness": {*_READING, "--pull-secrets"},
    "dump": _READING - {"--from"},
    "controller": _READING - {"--from", "--namespace"},
    "completion": set(),
}
"""Of the flags that may come before a command, those that each command obeys. None is the app."""
_CONNECTION_DEFAULTS: dict[str, object] = {
    "kubeconfig": None,
    "context": "",
    "namespace": "",
    "all_namespaces": False,
    "as_user": "",
    "dump": None,
    "read_only": False,
    "contexts": (),
    "pull_secrets": False,
    "accept": "",
}


class _Parser(argparse.ArgumentParser):
    """Notes each flag that it meets, since argparse keeps only a flag's last value."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)
        self.given: list[tuple[str, Any]] = []
        self.commands: dict[str, _Parser] = {}

    def _get_values(self, action: argparse.Action, arg_strings: list[str]) -> Any:
        value = super()._get_values(action, arg_strings)
        if action.option_strings:
            self.given.append((action.option_strings[-1], value))
        return value

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {plain(message)} (see --help)\n")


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


def _seconds(text: str) -> float:
    units = {"": 1, "s": 1, "m": 60, "h": 3600}
    parts = re.findall(r"([0-9]{1,6})([smh]|$)", text)
    if "".join(map("".join, parts)) == text and (total := sum(int(n) * units[u] for n, u in parts)):
        return total
    raise argparse.ArgumentTypeError("give a time above zero, such as 90s, 10m or 1h30m")


def _add_connection_flags(parser: _Parser, offered: Collection[str]) -> None:
    """Those not offered are hidden, and parsed only so that they can be refused by name."""
    group = parser.add_argument_group("connection")

    def add(*names: str, help: str, **options: Any) -> None:
        shown = help if names[-1] in offered else argparse.SUPPRESS
        # With defaults suppressed, a command does not undo the flags that came before it.
        group.add_argument(*names, help=shown, default=argparse.SUPPRESS, **options)

    add("--kubeconfig", type=_path, metavar="FILE", help="use this, not $KUBECONFIG")
    add("--context", type=_given, metavar="NAME", help="use this, not the current context")
    add("--contexts", type=_names, metavar="A,B", help="the fleet's contexts: names or globs")
    add("-n", "--namespace", type=_namespace, metavar="NAME", help="one namespace only")
    add("-A", "--all-namespaces", action="store_true", help="all namespaces (the default)")
    add("--as", dest="as_user", type=_given, metavar="USER", help="impersonate a user")
    add(
        "--as-group",
        dest="as_groups",
        type=_given,
        action="append",
        metavar="GROUP",
        help="impersonate a group too",
    )
    add("--from", dest="dump", type=_path, metavar="PATH", help="read a dump, not a cluster")
    add("--read-only", action="store_true", help="refuse every write")
    add("--pull-secrets", action="store_true", help="pull images with the cluster's pull secrets")
    add("--accept", metavar="A,B", help="findings to accept: warning, unchecked, ids, @FILE")


def parser(program: str = "kubyl-tui") -> _Parser:
    root = _Parser(
        prog=program,
        description="See what an operator upgrade will do before you approve it.",
        epilog="With no command, opens the app. Exit status: 0 success, 1 a finding, 2 an error.",
    )
    _add_connection_flags(root, _TAKES[None])
    root.add_argument(
        "--version", dest="show_version", action="store_true", help="print the version"
    )
    root.add_argument("--tab", choices=TABS, default="operators", help="the tab to open")
    root.add_argument(
        "--review",
        type=_given,
        metavar="SUBSCRIPTION",
        help="open its review (needs -n)",
    )
    root.add_argument("--reconcile", action="store_true", help="run the embedded reconciler")
    root.add_argument("--sandbox", action="store_true", help="open a local cluster with samples")
    commands = root.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        added = root.commands[name] = commands.add_parser(name, help=summary, description=summary)
        _add_connection_flags(added, _TAKES[name])
        return added

    get = command("get", "print a tab's rows")
    get.add_argument("subject", choices=TABS)
    get.add_argument("-o", "--output", choices=["json"])

    review = command("review", "say what an upgrade will do")
    subject = review.add_mutually_exclusive_group(required=True)
    subject.add_argument("package", nargs="?", metavar="PACKAGE")
    subject.add_argument("--all", action="store_true", help="every plan that waits for approval")
    subject.add_argument(
        "--bundles",
        nargs=2,
        type=_given,
        metavar=("OLD", "NEW"),
        help="two bundle folders or images",
    )
    subject.add_argument(
        "-f",
        "--filename",
        type=_path,
        action="append",
        metavar="PATH",
        help="what applying these manifests would set off: a file, a folder, or - for a pipe",
    )
    review.add_argument("--rehearse", action="store_true", help="with --all, send dry runs too")
    ahead = review.add_argument_group("looking ahead, before OLM has made a plan")
    for flag, metavar, summary in (
        ("--to", "VERSION|head", "review every hop to that version"),
        ("--channel", "NAME", "as if the operator followed this channel"),
        ("--catalog", "IMAGE|PATH", "as if the operator's catalog held this"),
        ("--installed", "VERSION", "start from this version, with --catalog and no cluster"),
    ):
        ahead.add_argument(flag, type=_given, metavar=metavar, help=summary)
    review.add_argument("-o", "--output", choices=["json", "markdown"])

    approve = command("approve", "approve the plan for one exact version")
    approve.add_argument("package", metavar="PACKAGE")
    approve.add_argument("--version", required=True, help="refuse any other version")
    approve.add_argument("--yes", action="store_true", help="do not ask")
    approve.add_argument("--confirm", default="", metavar="PACKAGE", help="needed on PROD")
    approve.add_argument("--wait", action="store_true", help="wait until the operator is healthy")
    approve.add_argument(
        "--timeout", type=_seconds, metavar="TIME", help="how long to wait on each cluster (10m)"
    )
    approve.add_argument(
        "--in-order", action="store_true", help="keep the order of --contexts, even PROD first"
    )
    approve.add_argument("-o", "--output", choices=["json", "markdown"], help="print the record")

    for reporting in (review, approve):
        reporting.add_argument(
            "--details", action="store_true", help="with -o markdown, add every finding to the page"
        )

    repair = command("repair", "run the repair for a finding of the doctor or the review")
    repair.add_argument("package", metavar="PACKAGE")
    repair.add_argument("--check", required=True, type=_given, help="the finding's check")
    repair.add_argument("--choice", type=int, metavar="N", help="of several; else the first")
    repair.add_argument("--yes", action="store_true", help="do not ask")
    repair.add_argument(
        "--confirm", default="", metavar="PACKAGE", help="needed on PROD, or to stop the operator"
    )

    doctor = command("doctor", "say why operators are stuck")
    readiness = command("readiness", "say what stands in the way of a cluster upgrade")
    target = readiness.add_mutually_exclusive_group(required=True)
    target.add_argument("--kubernetes", type=_given, metavar="X.Y")
    target.add_argument("--openshift", type=_given, metavar="X.Y")
    target.add_argument("--olm-v1", action="store_true", help="moving operators to OLM v1")
    readiness.add_argument(
        "--catalog", type=_given, metavar="IMAGE|PATH", help="the catalog after the upgrade"
    )
    for report in (doctor, readiness):
        report.add_argument("-o", "--output", choices=["json"])

    dump = command("dump", "save what review and doctor need, for --from")
    dump.add_argument("file", type=_path, metavar="FILE")
    dump.add_argument("--force", action="store_true", help="replace the file if it exists")
    dump.add_argument("--keep-values", action="store_true", help="mask nothing, not even passwords")

    controller = command("controller", "run the reconciler with no screen")
    controller.add_argument("--install-crds", action="store_true", help="create missing CRDs first")
    controller.add_argument(
        "--despite-olm-v1", action="store_true", help="create the CRDs even beside OLM v1"
    )

    completion = command("completion", "print a shell's completion script")
    completion.add_argument("shell", choices=["bash", "zsh", "fish"])
    return root


def parse_args(argv: Sequence[str] | None = None) -> argparse.Namespace:
    as_plugin = Path(sys.argv[0]).stem == "kubectl-kubyl"
    root = parser("kubectl kubyl") if as_plugin else parser()
    args = root.parse_args(argv, argparse.Namespace(**_CONNECTION_DEFAULTS))
    given = root.given + (root.commands[args.command].given if args.command else [])
    args.as_groups = [value for flag, value in given if flag == "--as-group"]
    if args.show_version:
        if args.command or len(given) > 1:
            root.error("--version prints the version of kubyl-tui, and takes nothing else")
        return args
    first: dict[str, Any] = {}
    for flag, value in given:
        if first.setdefault(flag, value) != value and flag not in ("--as-group", "--filename"):
            root.error(f"{flag} is given twice with different values; give only one")
    if not args.namespace and "--namespace" in first:  # `-n all`
        first["--all-namespaces"] = first.pop("--namespace")
    for usage, unused, reason in _without_effect(args):
        if refused := [flag for flag in first if flag in unused]:
            root.error(f"{usage} does not take {' or '.join(refused)}{reason and ': '}{reason}")
    if getattr(args, "installed", None) and not args.catalog:
        root.error("--installed needs --catalog, since there is no cluster to name one")
    if args.review and not args.namespace:
        root.error("--review needs -n, the namespace of the Subscription")
    return args


def _without_effect(args: argparse.Namespace) -> Iterator[tuple[str, set[str], str]]:
    """What the user asked for, the flags that it would ignore, and why."""
    command, subject = args.command, getattr(args, "subject", "")
    everything = getattr(args, "all", False)
    if command not in (None, "approve") and subject != "fleet" and not everything:
        reason = (
            "only get fleet, review --all, approve and the app read several contexts."
            " Use --context to name one"
        )
        yield f"{command} {subject}".strip(), {"--contexts"}, reason
    if everything:
        yield "review --all", {"--to", *_AHEAD, "--pull-secrets"}, "it reviews the plans that wait"
        if args.rehearse:
            yield "--rehearse", {"--from", "--read-only"}, "no dry run can be sent"
    elif command == "review":
        yield "review without --all", {"--rehearse"}, "it rehearses wherever it can"
    if command == "approve" and not args.contexts:
        yield "approve without --contexts", {"--in-order"}, ""
        if not args.wait:
            yield "approve without --wait", {"--timeout"}, ""
    if command == "controller":
        yield command, {"--namespace"}, "the reconciler is cluster-wide and takes no namespace"
        if not args.install_crds:
            yield "controller without --install-crds", {"--despite-olm-v1"}, ""
    if command in ("approve", "repair", "controller"):
        yield command, {"--from"}, "a dump is read-only"
    yield command, _TAKES[None] - _TAKES[command], ""
    if getattr(args, "details", False) and args.output != "markdown":
        yield f"{command} without -o markdown", {"--details"}, "only that leaves details out"
    if args.review:
        yield "--review", {"--tab"}, "the review opens from the Subscriptions tab"
    if args.sandbox:
        yield "--sandbox", {*_CLUSTER, "--contexts", "--from"}, "the sandbox is its own cluster"
        yield "--sandbox", {"--pull-secrets"}, "the sandbox has no pull secrets"
        yield "--sandbox", {"--review"}, "press d on a row to review a sample"
    if getattr(args, "bundles", None):
        yield (
            "review --bundles",
            {*_READING, "--pull-secrets"} - {"--read-only"},
            "only the two bundles are read",
        )
        yield "review --bundles", {"--to", *_AHEAD}, "it compares the two bundles directly"
    elif getattr(args, "filename", None):
        yield "review -f", {"--to", *_AHEAD}, "the manifests say what changes"
        yield "review -f", {"--all-namespaces"}, "each object has its own namespace, or that of -n"
        if Path("-") == args.dump and args.dump in args.filename:
            yield "review -f -", {"--from"}, "only one of the two can read standard input"
    elif command == "review" and not args.to:
        yield "review without --to", {*_AHEAD, "--pull-secrets"}, "it reviews the plan that waits"
    elif command == "review" and args.installed:
        yield "--installed", {*_READING, "--pull-secrets"} - {"--read-only"}, "no cluster is read"
    if command == "readiness" and not args.openshift:
        yield "readiness without --openshift", {"--catalog", "--pull-secrets"}, "no image is read"
    if args.dump:
        yield "--from", {*_CLUSTER, "--contexts", "--reconcile"}, "a dump is read, not a cluster"
        yield "--from", {"--pull-secrets"}, "a dump holds no Secrets"
    if args.all_namespaces:
        yield "--all-namespaces", {"--namespace"}, "choose one namespace or all"
    if command and args.contexts:
        usage = f"{command} {subject}".strip()
        yield f"{usage} --contexts", {"--context"}, "add that context to --contexts"
    if subject in ("extensions", "revisions"):
        yield f"get {subject}", {"--namespace"}, f"{subject} are cluster-scoped"
    if command == "dump" and str(args.file) == "-":
        yield "dump -", {"--force"}, "no file is replaced"
