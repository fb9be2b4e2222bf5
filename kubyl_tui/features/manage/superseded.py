"""Deleting an InstallPlan that a later resolution of its namespace has replaced."""

import asyncio

from kubyl_kube.changes import Delete, Plan, Precondition, Seen
from kubyl_kube.client import Client
from kubyl_kube.errors import KubeError
from kubyl_kube.objects import Json, name_of, namespace_of
from kubyl_tui.domain.deletion import Account, account_and_precondition
from kubyl_tui.olm import plans
from kubyl_tui.olm.kinds import INSTALL_PLANS, SUBSCRIPTIONS
from kubyl_tui.olm.status import awaited_csv, plan_name


async def _objections(client: Client, plan: Json) -> list[str]:
    name, namespace = name_of(plan), namespace_of(plan)
    all_plans, subscriptions = await asyncio.gather(
        client.list_all(INSTALL_PLANS, namespace), client.list_all(SUBSCRIPTIONS, namespace)
    )
    if not plans.superseded_by(plan, all_plans):
        return [f"no later plan supersedes {name} now"]
    # OLM leaves a Subscription on its old plan, and resolves the namespace again if that goes.
    return [
        f"Subscription {name_of(each)} still waits on {name}, so OLM would make yet another plan."
        " Delete this plan once the later one has run"
        for each in subscriptions
        if plan_name(each) == name and awaited_csv(each)
    ]


async def deletion_plan(client: Client, plan: Json) -> tuple[Plan, Account]:
    if found := await _objections(client, plan):
        raise KubeError(f"The plan must stay: {'; '.join(found)}.")
    account, no_more_lost = await account_and_precondition(client, [plan])
    still_superseded = Precondition(lambda: _objections(client, plan))
    step = Delete(Seen.of(INSTALL_PLANS, plan))
    title = f"Delete superseded {step.target.ref}"
    return Plan(client, title, (step,), (still_superseded, no_more_lost)), account
