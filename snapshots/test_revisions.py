"""The Revisions tab, its screens and its dialogs, on invented objects."""

import pytest

from kubyl_kube.changes import Plan
from kubyl_kube.dump import Dump
from kubyl_kube.errors import Forbidden, NotServed
from kubyl_tui.app import KubylApp
from kubyl_tui.features.revisions import losses
from kubyl_tui.features.revisions.comparison import compare_revisions
from kubyl_tui.features.revisions.contents import read_contents
from kubyl_tui.features.revisions.proposals import Proposal
from kubyl_tui.features.revisions.templates import TemplateDraft
from kubyl_tui.features.revisions.ui import writes
from kubyl_tui.features.revisions.ui.preview import offer
from kubyl_tui.shell.editor import EditorScreen
from kubyl_tui.shell.forms import Form
from kubyl_tui.shell.session import Session
from kubyl_tui.shell.waiting import WORKING_OUT
from tests.install.worlds import Whole
from tests.revisions import samples
from tests.support.screens import app_on_dump, checked, loaded, select, shows
from widgets.details import Card
from widgets.wait import WaitDialog

WIDE, NARROW = (120, 36), (80, 24)


def on_world(objects=None, **session):
    return app_on_dump(samples.world() if objects is None else objects, tab="revisions", **session)


def without_stored_manifests():
    return [obj for obj in samples.world() if not obj.get("immutable")]


def steps(row, *keys_and_texts):
    """Selects a row, then presses each key and waits for the text after it."""

    async def run(pilot):
        await select(pilot, row)
        for key, text in keys_and_texts:
            await pilot.press(key)
            await shows(pilot, text)
        await pilot.pause()

    return run


DIFF, OBJECTS = ("d", "changes ·"), ("enter", "Collisions  ")
CHOOSE = ("c", "The live objects")
SCREENS = {
    "tab": (WIDE, steps("shop")),
    "tab_narrow": (NARROW, steps("resolver")),
    "older_shape": (WIDE, steps("ledger-2")),
    "rollout": (WIDE, steps("shop", OBJECTS)),
    "rollout_collision": (NARROW, steps("resolver", OBJECTS)),
    "diff": (WIDE, steps("shop-3", DIFF)),
    "diff_revealed": (WIDE, steps("shop-3", DIFF, ("v", "REVEALED"), ("s", "│"))),
    "diff_choice": (NARROW, steps("shop-3", DIFF, CHOOSE)),
    "diff_live": (NARROW, steps("shop-3", DIFF, CHOOSE, ("enter", "1 missing"))),
    "diff_none": (
        NARROW,
        steps("ledger-2", ("d", "1 change"), CHOOSE, ("enter", "No differences")),
    ),
    "yaml": (WIDE, steps("quotas-1", ("y", "lines 1-"), ("G", "(hidden)"))),
    "log_off": (NARROW, steps("shop", ("l", "no log here"))),
}


@pytest.mark.parametrize(("size", "run"), SCREENS.values(), ids=SCREENS)
def test_screen(snap_compare, size, run):
    assert snap_compare(on_world(), terminal_size=size, run_before=run)


def test_diff_with_an_unreadable_manifest(snap_compare):
    app = on_world(without_stored_manifests())
    assert snap_compare(app, terminal_size=WIDE, run_before=steps("shop-3", DIFF))


def test_empty(snap_compare):
    assert snap_compare(on_world([]), terminal_size=NARROW, run_before=loaded)


FAILURES = {
    "not_installed": lambda resource: NotServed(str(resource)),
    "forbidden": lambda resource: Forbidden(403, "Forbidden", f"cannot list {resource.plural}"),
}


@pytest.mark.parametrize("error", FAILURES.values(), ids=FAILURES)
def test_failure(snap_compare, error):
    class Refusing(Dump):
        async def list_all(self, resource, *args, **options):
            raise error(resource)

    app = KubylApp(Session(Refusing(), "sample", locked=True), tab="revisions")
    assert snap_compare(app, terminal_size=NARROW, run_before=loaded)


def showing(make_screen):
    async def run(pilot):
        await select(pilot, "quotas")
        await pilot.app.push_screen(make_screen(pilot.app.workspace.view.row.family))
        for field in pilot.app.screen.query("Input, TextArea"):
            field.cursor_blink = False
        await pilot.pause()

    return run


def new_form(family):
    values = {"name": "mail", "path": "~/mail", "protection": "Prevent"}
    error = "mail/queue.yaml: ConfigMap queue names no namespace; give one here"
    return Form(
        "New deployment from files", writes.NAME_FIELDS | writes.FILES_FIELDS, values, error
    )


def limits_form(family):
    return Form("Limits of quotas", writes.LIMITS_FIELDS, {"deadline": "10", "history": "5"})


def refused_edit(family):
    text = TemplateDraft.of(family.template).text
    refusal = '422 Invalid: spec.template.spec.collisionProtection: Unsupported value: "Never"'
    card = Card("Template of quotas: not saved", [refusal], "error")
    return EditorScreen(card, text.replace("Prevent", "Never"), text)


def waiting(family):
    return WaitDialog(WORKING_OUT, lambda: None)


@pytest.mark.parametrize("make_screen", [new_form, limits_form, refused_edit, waiting])
def test_dialog(snap_compare, make_screen):
    assert snap_compare(on_world(), terminal_size=NARROW, run_before=showing(make_screen))


async def rolling_back(source, family):
    oldest, source = family.revisions[-1], Whole(source.objects())
    lost = await losses.replacing_template(
        source, family, await read_contents(source, oldest.entries)
    )
    pairs = await compare_revisions(source, family.head, oldest)
    plan = Plan(None, "Roll shop back to revision 1", ())
    return Proposal(plan, "shop", "Makes revision 4.", lost, ["No controller is running."], pairs)


async def deleting(source, family):
    lost = await losses.deleting_deployment(Whole(source.objects()), family)
    return Proposal(Plan(None, "Delete shop", ()), "shop", "Its revisions go too.", lost)


PREVIEWS = {
    "roll_back": (rolling_back, samples.world, WIDE),
    "delete_with_unknowns": (deleting, without_stored_manifests, NARROW),
}


@pytest.mark.parametrize(("propose", "objects", "size"), PREVIEWS.values(), ids=PREVIEWS)
def test_preview(snap_compare, monkeypatch, propose, objects, size):
    monkeypatch.setattr(Session, "writer", lambda self: self.source)

    async def run(pilot):
        await select(pilot, "shop")
        host = pilot.app.host
        family = pilot.app.workspace.view.row.family
        host.start(lambda: offer(host, lambda: propose(host.session.source, family)))
        await checked(pilot)
        await shows(pilot, "will be deleted")
        for field in pilot.app.screen.query("Input"):
            field.cursor_blink = False
        await pilot.pause()

    assert snap_compare(on_world(objects()), terminal_size=size, run_before=run)
