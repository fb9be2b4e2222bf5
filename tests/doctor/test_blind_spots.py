"""What the doctor cannot see, or has not seen yet, never reads as fine or as a fault."""

import pytest

from kubyl_kube.cache import Cache
from kubyl_kube.dump import Dump
from kubyl_kube.errors import Forbidden, NotServed, Unreachable
from kubyl_kube.kinds import NAMESPACES
from kubyl_kube.source import PartlyRead
from kubyl_tui.features.doctor import subject
from kubyl_tui.features.doctor.findings import explaining, identity
from kubyl_tui.olm import kinds
from kubyl_tui.olm.v1 import kinds as v1
from tests.doctor.builders import (
    WholeDump,
    catalog,
    extension,
    findings_in,
    grave,
    group,
    made,
    report_on,
    running,
    said,
    subscription,
)
from tests.support.screens import NOW

HEALTHY = [catalog(), group(), *running("oven")]
FORBIDDEN = Forbidden(403, "Forbidden", "no")


class Failing(WholeDump):
    def __init__(self, objects, error, *resources):
        super().__init__(objects)
        self.error, self.resources, self.taken_at = error, resources, NOW

    async def pages(self, resource, namespace="", **selectors):
        if resource in self.resources:
            raise self.error
        async for page in super().pages(resource, namespace, **selectors):
            yield page


async def findings_despite(error, *resources, objects=HEALTHY):
    return (await report_on(Failing(objects, error, *resources))).findings


async def test_a_healthy_csv_is_not_stalled_because_subscriptions_are_forbidden():
    (finding,) = await findings_despite(FORBIDDEN, kinds.SUBSCRIPTIONS)
    assert (finding.level, finding.subject) == ("unchecked", "Subscription")
    assert "permission to read" in finding.fix


async def test_an_outage_is_not_taken_for_a_lack_of_rights():
    (finding,) = await findings_despite(Unreachable("timed out"), kinds.INSTALL_PLANS)
    assert finding.level == "unchecked" and "right" not in finding.fix


async def test_a_damaged_file_is_told_once():
    dump = Failing(HEALTHY, PartlyRead("a.yaml is damaged", HEALTHY[2:3]), kinds.SUBSCRIPTIONS)
    dump.skipped = ["a.yaml: bad YAML"]
    report = await report_on(dump)
    assert [each.subject for each in report.findings] == ["Dump"] and report.operators == 1


async def test_an_installed_extension_whose_probes_fail_is_a_warning():
    down = said("Available", "Deployment kiln is not available") | {"status": "False"}
    ailing = extension("kiln", said("Installed"), said("Progressing", reason="RollingOut"), down)
    (finding,) = (await report_on(Failing([*HEALTHY, ailing], NotServed("no")))).findings
    assert (finding.level, finding.check) == ("warning", "extension-failed")


async def test_a_cluster_with_only_olm_v1_is_examined():
    v0 = [getattr(kinds, name) for name in dir(kinds) if name.isupper() and name != "GROUP"]
    fine = extension("kiln", said("Installed"), said("Progressing", reason="Succeeded"))
    report = await report_on(Failing([fine], NotServed("no"), *v0))
    assert (grave(report.findings), report.operators) == ([], 1)
    failing = extension("kiln", said("Progressing", "no bundles found for package", "Retrying"))
    (finding,) = await findings_despite(NotServed("no"), *v0, objects=[failing])
    assert (finding.level, finding.subject) == ("blocker", "ClusterExtension kiln")


async def test_forbidden_extensions_are_unchecked_but_explain_no_subscription():
    findings = await findings_despite(FORBIDDEN, v1.CLUSTER_EXTENSIONS)
    assert [(each.level, each.subject) for each in findings] == [("unchecked", "ClusterExtension")]
    assert not explaining(findings, {identity(HEALTHY[2])})
    assert explaining(findings, {identity(extension("kiln"))})


@pytest.mark.parametrize(("namespace", "found"), [("shop", 1), ("lab", 0)])
async def test_an_extension_belongs_to_the_namespace_that_it_installs_in(namespace, found):
    objects = [made(NAMESPACES, namespace), extension("kiln", said("Progressing", "", "Retrying"))]
    assert len(await findings_in(objects, namespace)) == found


async def test_a_misspelt_namespace_is_not_a_healthy_one():
    objects = [*HEALTHY, made(NAMESPACES, "shop")]
    (finding,) = await findings_in(objects, "shpo")
    assert (finding.level, finding.check) == ("unchecked", "no-namespace")


async def test_giving_up_does_not_call_an_unseen_operator_uninstalled():
    objects = [catalog(), group(), subscription("oven", "1.0.0", source="gone")]
    finding, _ = await findings_despite(FORBIDDEN, kinds.CSVS, objects=objects)
    assert "keeps running" in finding.repairs[-1].effects[0]


async def test_our_own_dump_gives_a_new_catalog_time_as_the_cluster_does():
    objects = [*HEALTHY, catalog("spare", state="TRANSIENT_FAILURE", minutes=0)]
    assert not grave(await findings_in(objects))
    assert grave(await findings_in(objects, whole=False))


async def test_an_old_report_is_not_shown_as_the_present_one(monkeypatch):
    dump = Dump(HEALTHY)
    dump.taken_at = None
    cache = Cache(dump)
    await subject.SUBJECT.load(cache)
    doctor = subject.Doctor.of(cache)
    assert not subject.findings(cache) and not doctor.loading
    monkeypatch.setattr(subject, "STALE_SECONDS", -1)
    doctor.on_screen()
    assert not subject.findings(cache) and doctor.loading
