"""The rehearsal of writes that are applied, as Helm's and OLM v1's are."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from kubernetes.utils.quantity import parse_quantity

from kubyl_kube import kinds
from kubyl_kube.errors import Unreachable, api_error
from kubyl_tui.domain.drift import quantity
from kubyl_tui.domain.rehearsal.answers import no_verdict
from kubyl_tui.domain.rehearsal.engine import rehearse
from kubyl_tui.domain.rehearsal.findings import Installer, write_findings
from kubyl_tui.domain.rehearsal.outcomes import Cause, State
from kubyl_tui.domain.rehearsal.writes import Write
from kubyl_tui.sandbox.loader import load_objects
from tests.review.invented import crd, instance
from tests.support.builders import config_map, deployment_spec, object_of

INSTALLER = Installer("Helm", lambda outcome: "", lambda outcome: "")


def states(rehearsal):
    return [(each.write.kind, each.state) for each in rehearsal.outcomes]


async def test_an_earlier_write_cures_a_missing_namespace_or_kind(client):
    needy = [config_map("a", "later"), instance("a", namespace="default")]
    alone = await rehearse(client, map(Write, needy))
    assert [each.refusal.cause for each in alone.outcomes] == [Cause.MISSING, Cause.UNSERVED]
    whole = await rehearse(
        client, map(Write, [object_of(kinds.NAMESPACES, "later"), crd(), *needy])
    )
    assert [state for _, state in states(whole)] == [State.ACCEPTED] * 2 + [State.CURED] * 2
    assert whole.refused == []
    assert whole.coverage.startswith("2 of 4 writes rehearsed. Not rehearsed: 1 because the plan")


async def test_an_apply_overwrites_only_what_it_declares(client):
    await load_objects(client, [config_map("tuned", level="debug", mine="kept")])
    write = Write(config_map("tuned", level="warn"), previous=config_map("tuned", level="info"))
    (finding,) = write_findings((await rehearse(client, [write])).outcomes, INSTALLER)
    assert (finding.check, finding.message[-13:]) == ("edits-overwritten", ": data.level.")


async def test_a_workload_that_keeps_its_template_makes_no_pod(client):
    def web(image):
        return object_of(kinds.DEPLOYMENTS, "web", "default", spec=deployment_spec("web", image))

    await load_objects(
        client, [web("web:1"), object_of(kinds.SERVICE_ACCOUNTS, "default", "default")]
    )
    same, changed = [await rehearse(client, [Write(web(image))]) for image in ("web:1", "web:2")]
    assert states(same) == [("Deployment", State.ACCEPTED)]
    assert states(changed) == [("Deployment", State.ACCEPTED), ("Pod", State.ACCEPTED)]


async def test_a_dry_run_that_gets_no_answer_is_unchecked(client):
    def cut_off():
        raise Unreachable("no answer in time")

    rehearsal = await rehearse(client.guarded(cut_off), [Write(config_map("a"))])
    assert [f.level for f in write_findings(rehearsal.outcomes, INSTALLER)] == ["unchecked"]


ANSWERS = {
    'roles "a" is forbidden: user "u" is attempting to grant RBAC permissions': (
        403,
        "not allowed",
    ),
    'roles.rbac.authorization.k8s.io "a" not found': (404, "not allowed"),
    "Access denied by the gateway": (403, "not allowed"),
    'admission webhook "a.b.c" does not support dry run': (400, "not sent"),
    "etcdserver: request timed out": (500, "unanswered"),
    'Internal error occurred: failed calling webhook "a.b.c"': (500, None),
    'admission webhook "a.b.c" denied the request: no': (403, None),
    'admission webhook "a.b.c" denied the request: taken': (409, None),
    'admission webhook "a.b.c" denied the request: oops': (500, None),
}


@pytest.mark.parametrize("message", ANSWERS)
def test_which_answers_say_nothing_of_the_write(message):
    status, state = ANSWERS[message]
    assert (no_verdict(api_error(status, "", message)) or [None])[0] == state


@given(
    st.decimals(0, 10**6, places=3),
    st.sampled_from(["", "n", "u", "m", "k", "M", "Ki", "Gi", "e3"]),
)
def test_quantities_are_read_as_kubernetes_reads_them(number, unit):
    assert quantity(f"{number}{unit}") == parse_quantity(f"{number}{unit}")
