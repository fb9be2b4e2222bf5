"""Installing an operator: a form, a summary, the write, and then following OLM's work."""

from functools import partial

from kubyl_kube.access import Permission, denied
from kubyl_kube.client import Client
from kubyl_kube.errors import BadInput, KubeError
from kubyl_kube.objects import namespace_of
from kubyl_tui.dialogs.forms import Values, ask, waiting_for
from kubyl_tui.dialogs.install.following import Following
from kubyl_tui.dialogs.install.form import InstallForm
from kubyl_tui.dialogs.install.summary import summary
from kubyl_tui.host import Host
from kubyl_tui.lifecycle.installation import assess, install_plan
from kubyl_tui.lifecycle.offer import read_offer
from kubyl_tui.lifecycle.site import survey
from kubyl_tui.lifecycle.wish import MANUAL, Wish, wish_from
from kubyl_tui.operators.kinds import INSTALL_PLANS, SUBSCRIPTIONS

MOST_NAMESPACES_ASKED = 50


async def install(host: Host, catalog_namespace: str, catalog: str, package: str) -> None:
    client = host.session.writer()
    home = host.session.namespace or client.context.namespace or "default"
    prepare = partial(_prepared, client, home, catalog_namespace, catalog, package)
    form = await waiting_for(host, prepare, f"Reading {package} from its catalog…")
    begun: list[Following] = []

    async def check(wish: Wish) -> bool:
        """Whether the user may approve the plan."""
        form.site = await survey(client, form.offer, wish.namespace)
        return not await denied(client, [Permission("patch", INSTALL_PLANS, wish.namespace)])

    async def attempt(values: Values) -> bool:
        # The form's notes name each refusal, and drop it as soon as the values mend it.
        try:
            may_approve = await waiting_for(host, partial(check, form.wish(values)))
            wish = wish_from(form.offer, values, form.site)
        except BadInput:
            return False
        installation = assess(wish, form.site)
        if installation.refusals:
            return False
        plan = install_plan(client, installation)
        needed = (Permission("create", s.resource, wish.namespace) for s in installation.creates)
        await host.require(*needed)
        approves = wish.approval == MANUAL and may_approve
        if await host.propose(
            plan,
            summary(installation, approves=approves),
            prod_word=host.session.name,
            done=f"Subscribed to {package} in {wish.namespace}.",
        ):
            begun.append(Following(host, wish, approves=approves))
        return bool(begun)

    await ask(host, form.title, form.fields, {}, attempt, notes=form.notes)
    for following in begun:
        await host.show(following)


async def _prepared(
    client: Client, home: str, catalog_namespace: str, catalog: str, package: str
) -> InstallForm:
    offer = await read_offer(client, catalog_namespace, catalog, package, elsewhere=[home])
    form = InstallForm(offer, await survey(client, offer, home))
    if await denied(client, [Permission("create", SUBSCRIPTIONS)]):
        grouped = sorted(map(namespace_of, form.site.groups.objects))
        likely = [home, form.fields({})["namespace"].default, catalog_namespace, *grouped]
        asked = [Permission("create", SUBSCRIPTIONS, n) for n in likely[:MOST_NAMESPACES_ASKED]]
        refused = await denied(client, asked)
        form.allowed = list(dict.fromkeys(each.namespace for each in asked if each not in refused))
        if not form.allowed:
            raise KubeError(
                f"You are not allowed to create {SUBSCRIPTIONS} in {home}, or in all namespaces"
                " (RBAC). If you may in another, switch to it with :ns first."
            )
    return form
