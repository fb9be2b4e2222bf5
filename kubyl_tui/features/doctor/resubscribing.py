"""Repairs that remove an operator's CSVs so that OLM installs it again. CRDs and instances stay."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from kubyl_kube.objects import Json, annotations_of, dig, mapping_at, mappings_at, name_of, text_at
from kubyl_tui.features.doctor import guards
from kubyl_tui.features.doctor.edits import Edit, Repair
from kubyl_tui.features.doctor.evidence import NamespaceState, is_manual, wanted_csv
from kubyl_tui.olm import csvs
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.kinds import CSVS, INSTALL_PLANS, SUBSCRIPTIONS
from widgets.words import several

GENERATED_BY = "olm.generated-by"
_KEPT = ("name", "namespace", "labels", "annotations", "ownerReferences", "finalizers")
_STOPS = (
    "The operator stops until OLM has installed it again. CRDs and instances stay; what its CSV"
    " owns is made anew."
)
_HEAD = "the channel's newest version"


def renewed(subscription: Json, spec: Json) -> Json:
    """The Subscription to create in its place. A null in `spec` removes that field."""
    metadata = {key: value for key, value in subscription["metadata"].items() if key in _KEPT}
    # With this annotation OLM would wait on the old plan for ever, and resolve nothing.
    if GENERATED_BY in (annotations := annotations_of(subscription)):
        metadata["annotations"] = {k: v for k, v in annotations.items() if k != GENERATED_BY}
    merged = mapping_at(subscription, "spec") | spec
    return {
        "apiVersion": SUBSCRIPTIONS.api_version,
        "kind": SUBSCRIPTIONS.kind,
        "metadata": metadata,
        "spec": {key: value for key, value in merged.items() if value is not None},
    }


def choices(
    site: NamespaceState, members: Sequence[Operator], plan: Json, *, forward: bool = True
) -> list[Repair]:
    """Operators that one plan left half-way block each other, so they go together."""

    def running(op: Operator) -> str:
        lineage = site.csvs_of(op)
        return name_of(csvs.running_in(lineage)) if lineage else wanted_csv(op)

    def versions(start: Callable[[Operator], str]) -> str:
        return several([csvs.split_name(start(op))[1] or start(op) for op in members])

    make = partial(_resubscribe, site, members, plan)
    repairs = []
    if forward and all(map(wanted_csv, members)):
        repairs.append(make(f"Resubscribe at {versions(wanted_csv)}", wanted_csv, again=True))
    if any(running(op) != wanted_csv(op) for op in members):
        label = f"Go back to {versions(running)}, and hold it there"
        repairs.append(make(label, running, hold=True))
    elif all(map(wanted_csv, members)) and not all(map(is_manual, members)):
        label = f"Resubscribe at {versions(wanted_csv)}, and hold it there"
        repairs.append(make(label, wanted_csv, hold=True, again=True))
    if forward:
        repairs.append(make(f"Resubscribe at {_HEAD}", lambda op: ""))
    return repairs


def _resubscribe(
    site: NamespaceState,
    members: Sequence[Operator],
    plan: Json,
    label: str,
    start: Callable[[Operator], str],
    *,
    hold: bool = False,
    again: bool = False,
) -> Repair:
    approval = {"installPlanApproval": "Manual"} if hold else {}
    bodies = [
        renewed(op.subscription, {"startingCSV": start(op) or None} | approval) for op in members
    ]
    # Newest first: with the old one gone, OLM would start the new one on the old CRDs.
    doomed = [csv for op in members for csv in reversed(site.csvs_of(op))]
    edits = [Edit("delete", SUBSCRIPTIONS, op.subscription) for op in members]
    edits += [Edit("delete", CSVS, csv) for csv in doomed]
    # A neighbour co-owns the failed plan and so keeps it, and older OLMs would take it up again.
    edits += [Edit("delete", INSTALL_PLANS, plan)] if csvs.phase_of(plan) == "Failed" else []
    edits += [Edit("create", SUBSCRIPTIONS, body) for body in bodies]
    starts = several([start(op) or "unset" for op in members])
    changed = f"startingCSV is {starts}{', and approval is Manual' if hold else ''}"
    effects = [_STOPS, f"The Subscription keeps its spec and metadata, except that {changed}."]
    if any(GENERATED_BY in annotations_of(op.subscription) for op in members):
        effects.append(f"The annotation {GENERATED_BY} goes, as it points OLM at an old plan.")
    checks = guards.before_stopping(bodies)
    cautions = list(_cautions(site, doomed, start(members[0]), manual=hold))
    if again and plan:
        checks.append(partial(guards.would_pass, plan))
    elif plan and not hold:
        checks.append(partial(guards.head_would_pass, plan, bodies[0]))
    if not (again and plan) and any(op.target for op in members):
        cautions.append(
            "Whether this version accepts today's CRDs and instances was not checked."
            " If OLM refuses it, the operator stays stopped."
        )
    return Repair(label, edits, effects, cautions, checks, members[0].package, reinstalls=True)


def adoptions(site: NamespaceState, op: Operator) -> list[Repair]:
    """For a Subscription that a CSV of its own package stands in the way of."""
    doomed = site.csvs_of(op)[::-1]
    current = csvs.running_in(doomed[::-1])

    def adoption(label: str, start: str) -> Repair:
        spec = {"startingCSV": start or None}
        pinned = text_at(op.subscription, "spec", "startingCSV") == start
        edits = [] if pinned else [Edit("patch", SUBSCRIPTIONS, op.subscription, {"spec": spec})]
        edits += [Edit("delete", CSVS, csv) for csv in doomed]
        edits.append(Edit("touch", SUBSCRIPTIONS, op.subscription))
        checks = guards.before_stopping([renewed(op.subscription, spec)])
        cautions = list(_cautions(site, doomed, start, manual=False))
        return Repair(label, edits, [_STOPS], cautions, checks, op.package, reinstalls=True)

    return [
        adoption(f"Delete the CSV, and reinstall {csvs.version_of(current)}", name_of(current)),
        adoption(f"Delete the CSV, and install {_HEAD}", ""),
    ]


def _cautions(
    site: NamespaceState, doomed: list[Json], start: str, *, manual: bool
) -> Iterator[str]:
    if not start:
        yield "OLM jumps straight to the newest version, past any migration that lies between."
    if manual or site.manual:
        yield "Approval here is Manual: the operator stays stopped until you approve the new plan."
    elif start:
        yield "Approval is Automatic: from there OLM goes on upgrading along the channel, as usual."
    if manual and not site.manual and len(site.subscribed) > 1:
        yield "One Manual Subscription makes the upgrades of its neighbours wait for approval too."
    hooks = {
        text_at(h, "type") for c in doomed for h in mappings_at(c, "spec", "webhookdefinitions")
    }
    if "ConversionWebhook" in hooks:
        yield "Its conversion webhook goes meanwhile: instances may be read or saved unconverted."
    if hooks - {"ConversionWebhook"}:
        yield "Its admission webhooks go meanwhile, so nothing checks changes to instances."
    if any(dig(csv, "spec", "apiservicedefinitions", "owned") for csv in doomed):
        yield "The APIs that it serves itself are unavailable meanwhile."
