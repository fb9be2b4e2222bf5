"""The Catalogs tab."""

from collections.abc import Callable, Sequence

from kubyl_kube.objects import dig, key_of, name_of, text_at
from kubyl_tui.features.catalogs.subject import SUBJECT, CatalogRow
from kubyl_tui.features.catalogs.ui import forms, remove
from kubyl_tui.features.doctor.ui.actions import why_action
from kubyl_tui.olm.catalogs import resource_of, users_of
from kubyl_tui.shell.actions import Action, Host, Permission
from kubyl_tui.shell.pane import Pane
from kubyl_tui.shell.subjects import age_text
from widgets.details import Block, Card, Facts
from widgets.words import several

MOST_NAMED = 100


def _users(host: Host, row: CatalogRow) -> str:
    confined = "" if row.is_v1 else host.cache.namespace
    doubt = row.why_more_users or (confined and f"only namespace {confined} is read")
    if not host.cache.source.is_complete(users_of(row.obj).resource):
        doubt = doubt or "the dump may be partial"
    users = several(row.users, MOST_NAMED)
    if not doubt:
        return users or "nothing"
    return f"{users}, and maybe more: {doubt}" if users else f"unknown: {doubt}"


def _details(host: Host, row: CatalogRow) -> list[Block]:
    def ago(*path: str) -> str:
        age = age_text(dig(row.obj, "status", *path), host.now())
        return age and f"{age} ago"

    status, tone, message = row.health
    lines = message.splitlines()
    if tone == "error" and not row.is_v1:
        lines.append(
            "Until this catalog is repaired or removed, no namespace that sees it can upgrade."
        )
    minutes = row.spec("source", "image", "pollIntervalMinutes")
    interval = f"{minutes}m" if minutes else row.spec("updateStrategy", "registryPoll", "interval")
    unknown = f"unknown: {row.why_uncounted}"
    facts = [
        ("Publisher", row.spec("publisher")),
        ("Source", row.source),
        ("Resolved to", text_at(row.obj, "status", "resolvedSource", "image", "ref")),
        ("Priority", row.spec("priority")),
        ("Polls every", interval),
        ("Last connect", ago("connectionState", "lastConnect")),
        ("Unpacked", ago("lastUnpacked")),
        ("Selected by" if row.is_v1 else "Used by", _users(host, row)),
        (
            "Packages",
            unknown if row.packages is None else several(row.packages, MOST_NAMED) or "none",
        ),
    ]
    title = row.spec("displayName") or name_of(row.obj)
    return [Card(status, lines, tone), Facts(title, facts)]


def _to(verb: str) -> Callable[[Host, CatalogRow], Sequence[Permission]]:
    return lambda host, row: [Permission(verb, resource_of(row.obj), *key_of(row.obj))]


PANE: Pane[CatalogRow] = Pane(
    SUBJECT,
    _details,
    documents=lambda row: [row.obj],
    actions=(
        Action(
            "catalog.edit",
            "e",
            "Edit",
            forms.edit,
            "Change this catalog's source, priority or polling",
            writes=True,
            needs=_to("patch"),
        ),
        Action(
            "catalog.edit_yaml",
            "E",
            "Edit YAML",
            forms.edit_yaml,
            "Edit this catalog's whole spec",
            writes=True,
            in_footer=False,
            needs=_to("patch"),
        ),
        Action(
            "catalog.remove",
            "ctrl+d",
            "Remove",
            remove.remove,
            "Remove this catalog, after seeing what depends on it",
            writes=True,
            needs=_to("delete"),
        ),
        why_action(lambda row: [row.obj]),
    ),
    tab_actions=(
        Action(
            "catalog.new",
            "n",
            "New",
            lambda host, _: forms.add(host),
            "Add a CatalogSource or a ClusterCatalog",
            writes=True,
        ),
    ),
)
