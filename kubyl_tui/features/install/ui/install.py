"""Installing an operator: a form, a summary, the write, and then following OLM's work."""

from functools import partial

from kubyl_kube.access import Permission, denied
from kubyl_kube.client import Client
from kubyl_kube.errors import BadInput, KubeError
from kubyl_kube.kinds import NAMESPACES
from kubyl_kube.objects import namespace_of
from kubyl_tui.domain.findings import Level
from kubyl_tui.features.install.installation import Installation, assess, install_plan
from kubyl_tui.features.install.offer import read_offer, survey
from kubyl_tui.features.install.request import MANUAL, InstallRequest
from kubyl_tui.features.install.ui.following import Following
from kubyl_tui.features.install.ui.form import InstallForm
from kubyl_tui.features.lookahead.origin import Origin
from kubyl_tui.features.lookahead.ui.preview import preview
from kubyl_tui.features.review.ui.cards import LEVEL_TONES
from kubyl_tui.olm import groups
from kubyl_tui.olm.kinds import INSTALL_PLANS, OPERATOR_GROUPS, SUBSCRIPTIONS
from kubyl_tui.olm.subscription_config import config_facts
from kubyl_tui.shell.forms import Values, ask, waiting_for
from kubyl_tui.shell.host import Host
from widgets.details import Block, Card, Facts

_TITLES = {Level.WARNING: "Before you go on", Level.UNCHECKED: "Not checked", Level.INFO: "Note"}
MOST_NAMESPACES_ASKED = 50


def summary(installation: Installation, *, approves: bool) -> list[Block]:
    request = installation.request
    cards = [
        Card(title, [f"• {message}" for message in messages], LEVEL_TONES[level])
        for level, title in _TITLES.items()
        if (messages := [each.message for each in installation.findings if each.level == level])
    ]
    namespace, group = (
        "new" if installation.makes(resource) else "exists"
        for resource in (NAMESPACES, OPERATOR_GROUPS)
    )
    source = f"channel {request.channel.name} of {request.offer.package.catalog_name}"
    facts = [
        ("Namespace", f"{request.namespace} ({namespace})"),
        (
            "OperatorGroup",
            f"{installation.group} ({group}), for {groups.describe(request.targets)}",
        ),
        ("Subscription", f"{request.package} (new), to {source}"),
        ("Version", f"{request.entry.version} ({request.entry.name})"),
        ("Approval", _approval(installation, approves)),
        *config_facts(request.config),
    ]
    return [Facts("", facts), *cards]


def _approval(installation: Installation, approves: bool) -> str:
    request = installation.request
    if request.approval != MANUAL:
        return "Automatic: the operator follows the channel, with no review."
    first = (
        "kubyl-tui approves the first plan, which grants the operator its permissions. If that "
        "plan installs anything else, or its review finds another risk, you are asked first."
        if approves
        else "You may not approve plans here (RBAC), so the install waits for someone who may."
    )
    return (
        f"Manual: the operator stays on {request.entry.version} until an upgrade is approved. "
        f"{first}"
    )


async def install(host: Host, catalog_namespace: str, catalog: str, package: str) -> None:
    client = host.session.writer()
    home = host.session.namespace or client.context.namespace or "default"
    prepare = partial(_prepared, client, home, catalog_namespace, catalog, package)
    form = await waiting_for(host, prepare, f"Reading {package} from its catalog…")
    begun: list[Following] = []

    async def check(request: InstallRequest) -> bool:
        """Whether the user may approve the plan."""
        form.context = await survey(client, form.offer, request.namespace)
        return not await denied(client, [Permission("patch", INSTALL_PLANS, request.namespace)])

    async def attempt(values: Values) -> bool:
        # The form's notes name each refusal, and drop it as soon as the values mend it.
        try:
            may_approve = await waiting_for(host, partial(check, form.request(values)))
            request = form.request(values)
        except BadInput:
            return False
        installation = assess(request, form.context)
        if installation.refusals:
            return False
        plan = install_plan(client, installation)
        needed = (Permission("create", s.resource, request.namespace) for s in installation.creates)
        await host.require(*needed)
        approves = request.approval == MANUAL and may_approve
        *beside, subscription = (step.body for step in installation.creates)
        ahead = await preview(
            host, Origin(package, subscription, False, beside), request.entry.name
        )
        if await host.propose(
            plan,
            ahead.around(summary(installation, approves=approves)),
            word=f"override {package}" if ahead.is_blocked and request.approval != MANUAL else "",
            prod_word=host.session.name,
            done=f"Subscribed to {package} in {request.namespace}.",
        ):
            begun.append(Following(host, request, approves=approves))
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
        grouped = sorted(map(namespace_of, form.context.groups.objects))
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
