"""Repairs that remove an operator's CSVs so that OLM installs it again. CRDs and instances stay."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from kubyl_kube.objects import (
    Json,
    annotations_of,
    dig,
    kind_and_name,
    mapping_at,
    mappings_at,
    name_of,
    text_at,
)
from kubyl_tui.features.doctor import forecasts, guards, offers
from kubyl_tui.features.doctor.edits import Edit, Repair
from kubyl_tui.features.doctor.evidence import NamespaceState, is_manual, wanted_csv
from kubyl_tui.olm import csvs, plans
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.kinds import CSVS, INSTALL_PLANS, SUBSCRIPTIONS
from widgets.words import several

GENERATED_BY = "olm.generated-by"
RESUBSCRIBED = "kubyl-tui/resubscribed"
"""Tells an operator that a repair stopped from one that has never been installed."""
RESUBSCRIBE = (
    "resubscribe: delete the Subscription and its CSVs, never the CRDs, and create the "
    "Subscription again. Deleting the plan does not help."
)
PAST_A_BAD_VERSION = (
    "Resubscribing at this version fails again and leaves nothing running, and OLM never moves past"
    " it. Go back; once the catalog has a corrected version, resubscribe with no startingCSV."
)
_KEPT = ("name", "namespace", "labels", "annotations", "ownerReferences", "finalizers")
_STOPS = (
    "The operator stops until OLM has installed it again. CRDs and instances stay; what its CSV "
    "owns is created again."
)
_HEAD = "the channel's newest version"


def renewed(subscription: Json, spec: Json) -> Json:
    """The Subscription to create in its place. A null in `spec` removes that field."""
    metadata = {key: value for key, value in subscription["metadata"].items() if key in _KEPT}
    # With this annotation OLM would wait on the old plan for ever, and resolve nothing.
    kept = {k: v for k, v in annotations_of(subscription).items() if k != GENERATED_BY}
    metadata["annotations"] = kept | {RESUBSCRIBED: "true"}
    merged = mapping_at(subscription, "spec") | spec
    return {
        "apiVersion": SUBSCRIPTIONS.api_version,
        "kind": SUBSCRIPTIONS.kind,
        "metadata": metadata,
        "spec": {key: value for key, value in merged.items() if value is not None},
    }


def choices(
    ns: NamespaceState, members: Sequence[Operator], plan: Json, *, forward: bool = True
) -> list[Repair]:
    """Operators that one plan left half-way block each other, so they go together.

    A running operator is stopped only for a version that `plan` rehearses, or for its own.
    """

    def running(op: Operator) -> str:
        lineage = ns.csvs_of(op)
        return name_of(csvs.running_in(lineage)) if lineage else wanted_csv(op)

    def versions(start: Callable[[Operator], str]) -> str:
        return several([csvs.split_name(start(op))[1] or start(op) for op in members])

    doomed = [csv for op in members for csv in ns.csvs_of(op)]
    stops, forecast = any(map(csvs.has_run, doomed)), ns.cluster.forecast(plan)
    again = forward and all(map(wanted_csv, members))
    again = again and (forecast.passes or not (stops or forecast.blockers))
    # What the CSVs own goes with them.
    obstacles = [obj for obj in forecast.objects if not forecasts.goes_with(obj, doomed)]
    make = partial(_resubscribe, ns, members, plan)
    repairs = []
    if again:
        first = (
            f"Delete {several(list(map(kind_and_name, obstacles)))}, and r" if obstacles else "R"
        )
        label = f"{first}esubscribe at {versions(wanted_csv)}"
        repairs.append(make(label, wanted_csv, obstacles=obstacles))
    if any(running(op) != wanted_csv(op) for op in members):
        back = make(f"Go back to {versions(running)}, and hold it there", running, hold=True)
        back = replace(back, gives_up=True)
        repairs.append(_as_way_back(ns, back, list(map(running, members)), doomed))
    elif again and not all(map(is_manual, members)):
        label = f"Resubscribe at {versions(wanted_csv)}, and hold it there"
        repairs.append(make(label, wanted_csv, hold=True, obstacles=obstacles))
    channels = (offers.channel_of(ns, op) for op in members if not stops)
    newest = {channel.head_name if channel else "" for channel in channels}
    # The newest version may be the very one that failed. Only a later one may have been mended.
    if newest and (again or not newest & {"", *plans.csv_names(plan)}):
        repairs.append(make(f"Resubscribe at {_HEAD}", lambda op: "", obstacles=obstacles))
    return repairs


def _resubscribe(
    ns: NamespaceState,
    members: Sequence[Operator],
    plan: Json,
    label: str,
    start: Callable[[Operator], str],
    *,
    hold: bool = False,
    obstacles: Sequence[Json] = (),
) -> Repair:
    approval = {"installPlanApproval": "Manual"} if hold else {}
    bodies = [
        renewed(op.subscription, {"startingCSV": start(op) or None} | approval) for op in members
    ]
    # Newest first: with the old one gone, OLM would start the new one on the old CRDs.
    doomed = [csv for op in members for csv in reversed(ns.csvs_of(op))]
    edits = [Edit("delete", SUBSCRIPTIONS, op.subscription) for op in members]
    edits += [Edit("delete", CSVS, csv) for csv in doomed]
    # A neighbour co-owns the failed plan and so keeps it, and older OLMs would take it up again.
    edits += [Edit("delete", INSTALL_PLANS, plan)] if csvs.phase_of(plan) == "Failed" else []
    edits += [Edit("delete", forecasts.REPLACEABLE[obj["kind"]], obj) for obj in obstacles]
    edits += [Edit("create", SUBSCRIPTIONS, body) for body in bodies]
    starts = several([start(op) or "unset" for op in members])
    changed = f"startingCSV is {starts}{', and approval is Manual' if hold else ''}"
    effects = [_STOPS, f"The Subscription keeps its spec and metadata, except that {changed}."]
    effects += [f"{kind_and_name(obj)} is gone until the new plan makes it." for obj in obstacles]
    if any(GENERATED_BY in annotations_of(op.subscription) for op in members):
        effects.append(
            f"The annotation {GENERATED_BY} is removed, as it points OLM at an old plan."
        )
    cautions = list(_cautions(ns, doomed, start(members[0]), manual=hold))
    return Repair(
        label,
        edits,
        effects,
        cautions,
        guards.before_stopping(bodies),
        members[0].package,
        reinstalls=True,
        needs_approval=hold or bool(ns.manual),
    )


def _as_way_back(
    ns: NamespaceState, repair: Repair, starts: list[str], doomed: list[Json]
) -> Repair:
    """The plan that once installed a version shows whether today's cluster still takes it."""
    checks, cautions = list(repair.guards), list(repair.cautions)
    for start in starts:
        listing = [plan for plan in ns.plans.values() if start in plans.csv_names(plan)]
        if earlier := max(filter(plans.steps_of, listing), key=plans.recency, default={}):
            checks.append(partial(forecasts.way_back, earlier, start, doomed))
        else:
            cautions.append(
                f"The plan that installed {start} is gone, so reinstalling that version was not "
                "rehearsed. If the CRDs have changed since and OLM refuses the install, the "
                "operator stays stopped."
            )
    return replace(repair, guards=checks, cautions=cautions)


def adoptions(ns: NamespaceState, op: Operator) -> list[Repair]:
    """For a Subscription that a CSV of its own package stands in the way of."""
    doomed = ns.csvs_of(op)[::-1]
    current = csvs.running_in(doomed[::-1])

    def adoption(label: str, start: str) -> Repair:
        spec = {"startingCSV": start or None}
        patch = {"metadata": {"annotations": {RESUBSCRIBED: "true"}}, "spec": spec}
        edits = [Edit("patch", SUBSCRIPTIONS, op.subscription, patch)]
        edits += [Edit("delete", CSVS, csv) for csv in doomed]
        edits.append(Edit("touch", SUBSCRIPTIONS, op.subscription))
        checks = guards.before_stopping([renewed(op.subscription, spec)])
        cautions = list(_cautions(ns, doomed, start, manual=False))
        repair = Repair(label, edits, [_STOPS], cautions, checks, op.package, reinstalls=True)
        return replace(repair, needs_approval=bool(ns.manual))

    same = adoption(f"Delete the CSV, and reinstall {csvs.version_of(current)}", name_of(current))
    head = [] if csvs.has_run(current) else [adoption(f"Delete the CSV, and install {_HEAD}", "")]
    return [_as_way_back(ns, same, [name_of(current)], doomed), *head]


def _cautions(ns: NamespaceState, doomed: list[Json], start: str, *, manual: bool) -> Iterator[str]:
    if not start:
        yield "OLM jumps straight to the newest version, past any migration that lies between."
    if manual or ns.manual:
        yield "Approval here is Manual: the operator stays stopped until you approve the new plan."
    elif start:
        yield "Approval is Automatic: from there OLM goes on upgrading along the channel, as usual."
    if manual and not ns.manual and len(ns.subscribed) > 1:
        yield (
            "One Manual Subscription makes every other upgrade in its namespace wait for "
            "approval too."
        )
    hooks = {
        text_at(h, "type") for c in doomed for h in mappings_at(c, "spec", "webhookdefinitions")
    }
    if "ConversionWebhook" in hooks:
        yield (
            "The operator's conversion webhook is removed meanwhile, so instances may be read or "
            "saved unconverted."
        )
    if hooks - {"ConversionWebhook"}:
        yield (
            "The operator's admission webhooks are removed meanwhile, so nothing checks changes "
            "to instances."
        )
    if any(dig(csv, "spec", "apiservicedefinitions", "owned") for csv in doomed):
        yield "The operator's APIServices are unavailable meanwhile."
