"""The objects that an install creates, and the plan that creates them."""

from dataclasses import dataclass

from kubyl_kube.changes import Create, Plan, Premise
from kubyl_kube.client import Client
from kubyl_kube.kinds import NAMESPACES
from kubyl_kube.objects import Json, Resource, name_of, new
from kubyl_tui.lifecycle.cautions import cautions
from kubyl_tui.lifecycle.obstacles import obstacles
from kubyl_tui.lifecycle.site import Site, survey
from kubyl_tui.lifecycle.wish import GLOBAL_HOMES, Wish
from kubyl_tui.operators.groups import EVERYWHERE
from kubyl_tui.operators.kinds import OPERATOR_GROUPS, SUBSCRIPTIONS
from kubyl_tui.review.findings import Finding, Level, gravest_first


@dataclass(frozen=True)
class Installation:
    wish: Wish
    findings: list[Finding]
    """Gravest first."""
    group: str
    """The name of the OperatorGroup that it joins or creates."""
    creates: list[Create]

    @property
    def refusals(self) -> list[str]:
        return [each.message for each in self.findings if each.level == Level.BLOCKER]

    def makes(self, resource: Resource) -> bool:
        return any(step.resource == resource for step in self.creates)


def assess(wish: Wish, site: Site) -> Installation:
    namespace, creates = wish.namespace, []
    # An unreadable namespace is taken to exist: the dry run then tells.
    fresh = site.namespace(namespace) is None
    if fresh:
        creates.append(Create(NAMESPACES, new(NAMESPACES, namespace), exists_ok=True))
    present, everywhere = site.groups.within(namespace), wish.targets == EVERYWHERE
    group = "global-operators" if everywhere and namespace in GLOBAL_HOMES else namespace
    if isinstance(present, list) and present:
        group = name_of(present[0])
    else:
        watched: Json = {} if everywhere else {"targetNamespaces": list(wish.targets)}
        body = new(OPERATOR_GROUPS, group, namespace, spec=watched)
        creates.append(Create(OPERATOR_GROUPS, body, needs_earlier_step=fresh, exists_ok=True))
    body = new(SUBSCRIPTIONS, wish.package, namespace, spec=wish.subscription_spec)
    creates.append(Create(SUBSCRIPTIONS, body, needs_earlier_step=fresh))
    findings = gravest_first([*obstacles(wish, site), *cautions(wish, site)])
    return Installation(wish, findings, group, creates)


def install_plan(client: Client, shown: Installation) -> Plan:
    wish = shown.wish

    async def objections() -> list[str]:
        now = assess(wish, await survey(client, wish.offer, wish.namespace))
        told = {each.check for each in shown.findings}
        news = [each.message for each in now.findings if each.check not in told]
        if now.group != shown.group or any(not shown.makes(s.resource) for s in now.creates):
            news.append(f"the namespace {wish.namespace} or its OperatorGroup has changed")
        return [message.rstrip(".") for message in now.refusals or news]

    title = f"Install {wish} in {wish.namespace}"
    return Plan(client, title, tuple(shown.creates), (Premise(objections),))
