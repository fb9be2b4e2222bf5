"""The Extensions tab."""

from collections.abc import Awaitable, Callable, Iterator

from kubyl_kube.objects import conditions_of, is_deleting, text_at
from kubyl_tui.features.doctor.ui.actions import why_action
from kubyl_tui.features.extensions.subject import SUBJECT, ExtensionRow
from kubyl_tui.features.extensions.ui import changes, new
from kubyl_tui.olm.v1.eligibility import Support, judge
from kubyl_tui.olm.v1.explanations import explain
from kubyl_tui.olm.v1.kinds import CLUSTER_EXTENSIONS
from kubyl_tui.shell.actions import Action, Permission
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.pane import Pane
from kubyl_tui.shell.subjects import age_text
from widgets.details import Block, Card, Facts
from widgets.words import counted


def describe(host: Host, line: ExtensionRow) -> list[Block]:
    extension, support = line.extension, Support.of(host.cache)
    conditions = [
        (
            text_at(found, "type"),
            f"{text_at(found, 'status')}, {text_at(found, 'reason')}"
            f" {age_text(found.get('lastTransitionTime'), host.now())}",
        )
        for found in conditions_of(extension.obj)
    ]
    deprecated = extension.deprecations
    return [
        *_trouble(line),
        *([Card("Deprecated", deprecated, "warning")] if deprecated else []),
        *_path(line, support),
        _facts(line, support),
        Facts("Conditions", conditions),
    ]


def _trouble(line: ExtensionRow) -> Iterator[Card]:
    extension, status = line.extension, line.status
    running = f"{extension.version} is still installed. " if extension.version else ""
    if known := explain(status.message):
        lines = [f"{running}{known.fix}", f"OLM says: {status.message}"]
        yield Card(f"{status.word}: {known.cause}", lines, status.tone)
    elif status.tone != "good":
        lines = [running] if running and status.tone == "error" else []
        if status.word == "Reconciling":
            lines = ["operator-controller has not yet reported on the present spec."]
        yield Card(status.word, [*lines, *filter(None, [status.message])], status.tone)


def _path(line: ExtensionRow, support: Support) -> Iterator[Card]:
    extension, outlook = line.extension, line.outlook
    if not extension.installed:
        return
    if outlook.unknown:
        yield Card(
            "The upgrade path is unknown",
            [f"{outlook.unknown[0].upper()}{outlook.unknown[1:]}."],
            "unknown",
        )
        return
    lines, version = [], extension.version
    for hop in outlook.path:
        marks = " ▲ deprecated" * bool(hop.bundle.deprecation)
        marks += " ✗ cannot run on OLM v1" * bool(judge(hop.bundle.traits, support).blockers)
        lines.append(f"{version} → {hop.bundle.version}  ({hop.edge}, {hop.channel}){marks}")
        version = hop.bundle.version
    if outlook.beyond:
        lines.append(f"No edge in its channels leads to the highest version, {outlook.beyond}.")
    if outlook.lower:
        lines.append(f"An edge leads down to {outlook.lower}. To take it, pin that version.")
    if outlook.path:
        yield Card(f"Upgrade path: {counted(len(outlook.path), 'hop')} to {version}", lines)
    else:
        yield Card(f"No upgrade from {version}", lines, "" if lines else "good")


def _facts(line: ExtensionRow, support: Support) -> Facts:
    extension, package = line.extension, line.outlook.package
    if extension.pinned:
        wanted = f"pinned at {extension.wanted}"
    else:
        wanted = f"by itself, with no approval, to {extension.wanted or 'any version'}"
    account, watched = extension.account, extension.watch_namespace
    ignored = " (ignored by this OLM v1)" if account and support.needs_account is False else ""
    return Facts(
        package.display_name if package else extension.name,
        [
            ("Package", extension.package),
            ("Bundle", extension.installed.name if extension.installed else "none installed"),
            ("Updates", wanted),
            ("Channels", ", ".join(extension.channels) or "all"),
            ("Catalog", line.outlook.catalog),
            ("Namespace", extension.namespace or "made by OLM v1, and deleted with the extension"),
            ("Watches", f"{watched} (Technology Preview)" if watched else "all namespaces"),
            ("Service account", account + ignored),
            ("Upgrade edges", "not enforced (SelfCertified)" * extension.self_certified),
            ("CRD safety check", "" if extension.checks_crds else "off"),
        ],
    )


def _why_not(line: ExtensionRow) -> str:
    if is_deleting(line.extension.obj):
        return f"Extension {line.extension.name} is being deleted."
    return f"No upgrade of {line.extension.name} is known. Its details say what the catalogs offer."


def _write(
    name: str,
    run: Callable[[Host, ExtensionRow], Awaitable[object]],
    key: str,
    label: str,
    help: str,
    when: Callable[[ExtensionRow], object] = lambda line: True,
    *,
    verb: str = "update",
    in_footer: bool = True,
) -> Action[ExtensionRow]:
    return Action(
        f"extensions.{name}",
        key,
        label,
        run,
        help,
        lambda line: when(line) and not is_deleting(line.extension.obj),
        writes=True,
        in_footer=in_footer,
        unless=_why_not,
        needs=lambda host, line: [Permission(verb, CLUSTER_EXTENSIONS, name=line.extension.name)],
    )


def _has_upgrade(line: ExtensionRow) -> bool:
    return bool(line.outlook.path)


PANE: Pane[ExtensionRow] = Pane(
    SUBJECT,
    describe,
    documents=lambda line: [line.extension.obj],
    actions=(
        Action(
            "extensions.revisions",
            "enter",
            "Revisions",
            changes.open_revisions,
            "Show its ClusterObjectDeployment and revisions",
        ),
        Action(
            "extensions.review",
            "d",
            "Review",
            changes.show_graph,
            "See the upgrade graph, with each hop's verdict",
        ),
        _write(
            "upgrade",
            changes.upgrade,
            "u",
            "Upgrade",
            "Pin the next version, after a review",
            _has_upgrade,
        ),
        _write("pin", changes.pin, "p", "Pin", "Pin the installed version, or unpin"),
        _write(
            "change_channels",
            changes.change_channels,
            "c",
            "Channels",
            "Change the channels and version",
        ),
        _write("edit", changes.edit, "e", "Edit", "Edit the spec", in_footer=False),
        _write(
            "edit_outside",
            changes.edit_outside,
            "E",
            "Edit outside",
            "Edit the spec in $KUBE_EDITOR or $EDITOR",
            in_footer=False,
        ),
        _write(
            "delete",
            changes.delete,
            "ctrl+d",
            "Delete",
            "Delete the extension, its CRDs and all their instances",
            verb="delete",
            in_footer=False,
        ),
        why_action(lambda line: [line.extension.obj]),
    ),
    tab_actions=(
        Action(
            "extensions.new",
            "n",
            "New",
            lambda host, _: new.new_extension(host),
            "Install a package from a ClusterCatalog",
            writes=True,
        ),
    ),
)
