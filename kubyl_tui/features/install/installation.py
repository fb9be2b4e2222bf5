"""The objects that an install creates, and the plan that creates them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from kubyl_kube.changes import Create, Plan, Precondition
from kubyl_kube.client import Client
from kubyl_kube.kinds import NAMESPACES
from kubyl_kube.objects import (
    Json,
    Resource,
    condition,
    is_true,
    name_of,
    namespace_of,
    new,
    text_at,
)
from kubyl_tui.domain.findings import Finding, Level, gravest_first, shorten
from kubyl_tui.features.install.obstacles import (
    finding,
    obstacles,
    present_crds,
    providers,
    warning,
)
from kubyl_tui.features.install.offer import InstallContext, api_kinds, survey
from kubyl_tui.features.install.request import GLOBAL_HOMES, MANUAL, InstallRequest
from kubyl_tui.features.install.surroundings import CREATED_FOR
from kubyl_tui.olm import groups, status
from kubyl_tui.olm.groups import EVERYWHERE
from kubyl_tui.olm.join import requested_approval
from kubyl_tui.olm.kinds import OPERATOR_GROUPS, SUBSCRIPTIONS
from kubyl_tui.olm.subscription_config import consequences
from widgets.words import counted


def cautions(request: InstallRequest, context: InstallContext) -> Iterator[Finding]:
    neighbours = context.subscriptions.within(request.namespace)
    if isinstance(neighbours, list):
        yield from _waiting_plan(request, neighbours)
        yield from _approval(request, neighbours)
        yield from _resolution(request, context, neighbours)
    for message in consequences({}, request.config):
        yield warning("config", message)
    for what, message in (
        ("package", request.offer.package.deprecation),
        ("channel", request.channel.deprecation),
        ("version", request.entry.deprecation),
    ):
        if message:
            yield warning("deprecated", f"This {what} is deprecated: {shorten(message, 300)}")
    if homes := [namespace_of(group) for group, _ in providers(request, context)]:
        yield warning(
            "shared-crds",
            f"This operator shares its CRDs with the operator in {_named(homes)}. This install "
            f"replaces them with those of {request.entry.version}, for both.",
        )
    elif present := present_crds(request, context):
        yield warning(
            "present-crds",
            f"OLM will overwrite {counted(len(present), 'CRD')} that the cluster has already:"
            f" {_named(map(name_of, present))}. The operator will act on any instances.",
        )
    if required := api_kinds(groups.apis_of(request.channel.head, "required")):
        message = (
            f"This operator requires {_named(required)}. OLM may install other operators to "
            "provide that."
        )
        yield finding(Level.INFO, "dependencies", message)


def _waiting_plan(request: InstallRequest, neighbours: list[Json]) -> Iterator[Finding]:
    manual = any(requested_approval(each) == MANUAL for each in neighbours)
    waiting = [
        wanted
        for each in neighbours
        if (wanted := status.awaited_csv(each))
        and (
            manual or text_at(condition(each, "InstallPlanPending"), "reason") == "RequiresApproval"
        )
    ]
    if not waiting:
        return
    outcome = (
        "You cannot approve one without the other."
        if manual or request.approval == MANUAL
        else "No Subscription there is Manual now, so that plan will run at once, without review."
    )
    yield warning(
        "joins-plan",
        f"A plan for {_named(waiting)} waits for approval in {request.namespace}. OLM will put "
        f"this install in one new plan with it. {outcome} Approve or delete that plan first, or "
        "choose another namespace.",
    )


def _approval(request: InstallRequest, neighbours: list[Json]) -> Iterator[Finding]:
    manual = [name_of(each) for each in neighbours if requested_approval(each) == MANUAL]
    automatic = [name_of(each) for each in neighbours if requested_approval(each) != MANUAL]
    if manual and request.approval != MANUAL:
        yield warning(
            "held",
            f"Manual approval of {_named(manual)} in {request.namespace} will hold this install,"
            " and each of its upgrades, until a plan is approved. A namespace of its own avoids"
            " that.",
        )
    if automatic and not manual and request.approval == MANUAL:
        yield warning(
            "holds",
            f"Manual approval will also hold the upgrades of {_named(automatic)} in"
            f" {request.namespace}. A namespace of its own avoids that.",
        )
    if neighbours and not request.is_head:
        yield warning(
            "shared-plans",
            "Plans cover a whole namespace, so approving an upgrade of "
            f"{_named(map(name_of, neighbours))} will also upgrade this operator from "
            f"{request.entry.version}.",
        )


def _resolution(
    request: InstallRequest, context: InstallContext, neighbours: list[Json]
) -> Iterator[Finding]:
    failing = (each for each in neighbours if is_true(each, "ResolutionFailed"))
    if stuck := next(failing, None):
        why = shorten(status.subscription_failure(stuck), 200)
        message = f"OLM cannot resolve {request.namespace}, and so installs nothing there: {why}"
        yield warning("unresolved", message)
    found = context.groups.within(request.namespace)
    if neighbours and found == []:
        names = _named(map(name_of, neighbours))
        yield warning("wakes", f"The new OperatorGroup also lets OLM go on with {names}.")
    for group in found if isinstance(found, list) else ():
        if account := text_at(group, "spec", "serviceAccountName"):
            message = f"OLM will install as ServiceAccount {account}, whose rights are unchecked."
            yield finding(Level.UNCHECKED, "scoped-install", message)


def _named(names: Iterable[str]) -> str:
    return groups.describe(tuple(sorted(names)))


@dataclass(frozen=True)
class Installation:
    request: InstallRequest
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


def _marked(obj: Json, request: InstallRequest) -> Json:
    return obj | {"metadata": obj["metadata"] | {"annotations": {CREATED_FOR: request.package}}}


def assess(request: InstallRequest, context: InstallContext) -> Installation:
    namespace, creates = request.namespace, []
    # An unreadable namespace is taken to exist: the dry run then tells.
    fresh = context.namespace(namespace) is None
    if fresh:
        body = _marked(new(NAMESPACES, namespace), request)
        creates.append(Create(NAMESPACES, body, exists_ok=True))
    present, everywhere = context.groups.within(namespace), request.targets == EVERYWHERE
    group = "global-operators" if everywhere and namespace in GLOBAL_HOMES else namespace
    if isinstance(present, list) and present:
        group = name_of(present[0])
    else:
        watched: Json = {} if everywhere else {"targetNamespaces": list(request.targets)}
        body = _marked(new(OPERATOR_GROUPS, group, namespace, spec=watched), request)
        creates.append(Create(OPERATOR_GROUPS, body, needs_earlier_step=fresh, exists_ok=True))
    spec: Json = {
        **request.subscription_spec,
        **({"config": request.config} if request.config else {}),
    }
    body = new(SUBSCRIPTIONS, request.package, namespace, spec=spec)
    creates.append(Create(SUBSCRIPTIONS, body, needs_earlier_step=fresh))
    findings = gravest_first([*obstacles(request, context), *cautions(request, context)])
    return Installation(request, findings, group, creates)


def install_plan(client: Client, shown: Installation) -> Plan:
    request = shown.request

    async def objections() -> list[str]:
        now = assess(request, await survey(client, request.offer, request.namespace))
        told = {each.check for each in shown.findings}
        news = [each.message for each in now.findings if each.check not in told]
        if now.group != shown.group or any(not shown.makes(s.resource) for s in now.creates):
            news.append(f"the namespace {request.namespace} or its OperatorGroup has changed")
        return [message.rstrip(".") for message in now.refusals or news]

    title = f"Install {request} in {request.namespace}"
    return Plan(client, title, tuple(shown.creates), (Precondition(objections),))
