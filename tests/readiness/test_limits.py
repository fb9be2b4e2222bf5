"""What an operator declares, against a target release."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubyl_kube.errors import BadInput
from kubyl_tui.domain.findings import Unread
from kubyl_tui.features.readiness.assessment import RANK, status_of
from kubyl_tui.features.readiness.limits import DeclaredLimits, reasons_for
from kubyl_tui.features.readiness.releases import Platform, PlatformRelease, Product, dotted
from tests.readiness.samples import AUTHORED, MAX_KUBERNETES, RESOLVED, authored, release, resolved

OPENSHIFT, PLAIN = Platform("v1.33.4", "4.20.6"), Platform("v1.33.4", None)
UNTOLD = Platform(Unread("no version"), Unread("no ClusterVersion"))
RANGE = "com.redhat.openshift.versions"
BLOCKED, UNKNOWN, SILENT, WITHIN = list(RANK)[:4]
NUMBER = {RESOLVED: '{"properties": [{"type": "olm.maxOpenShiftVersion", "value": 4.10}]}'}
CRON_JOB = [{"group": "batch", "version": "v1beta1", "kind": "CronJob"}]
CAPACITY = [{"group": "storage.k8s.io", "version": "v1beta1", "kind": "CSIStorageCapacity"}]

CASES = {
    "nothing declared": (resolved(), "4.21", OPENSHIFT, SILENT, ""),
    "limit below": (resolved("4.20"), "4.21", OPENSHIFT, BLOCKED, "OLM holds"),
    "limit at the target": (resolved("4.21"), "4.21.3", OPENSHIFT, WITHIN, "4.21"),
    "4.9 is below 4.10": (resolved("4.9"), "4.10", OPENSHIFT, BLOCKED, "4.9"),
    "the number 4.10 is not 4.1": (NUMBER, "4.10", OPENSHIFT, WITHIN, "4.10"),
    "4.23 is 5.0": (resolved("4.23"), "5.0", OPENSHIFT, WITHIN, ""),
    "5.0 is 4.23": (resolved("5.0"), "4.23", OPENSHIFT, WITHIN, ""),
    "4.23 is below 5.1": (resolved("4.23"), "5.1", OPENSHIFT, BLOCKED, ""),
    "a bare major": (resolved("5"), "4.21", OPENSHIFT, WITHIN, "up to 5"),
    "a bare number": (resolved(5), "5.0", OPENSHIFT, WITHIN, "up to 5"),
    "5 is 5.0, not 5.x": (resolved("5"), "5.1", OPENSHIFT, BLOCKED, "OLM holds the"),
    "4 is 4.0": (resolved("4"), "4.21", OPENSHIFT, BLOCKED, "OLM holds the"),
    "spaces and zeros": (resolved(" v04.021.00 "), "4.21", OPENSHIFT, WITHIN, ""),
    "a build": (resolved("4.21.0+a.1"), "4.21", OPENSHIFT, WITHIN, ""),
    "a short build": (resolved("4.21+a"), "4.21", OPENSHIFT, BLOCKED, "every minor"),
    "a pre-release": (resolved("4.22.0-rc.1"), "4.21", OPENSHIFT, BLOCKED, "every minor"),
    "a wildcard": (resolved("5.x"), "4.21", OPENSHIFT, BLOCKED, "every minor"),
    "two limits": (resolved("4.30", "4.31"), "4.21", OPENSHIFT, BLOCKED, "every minor"),
    "a patch": (resolved("4.30.1"), "4.21", OPENSHIFT, BLOCKED, "every minor"),
    "an empty limit": (resolved(""), "4.21", OPENSHIFT, BLOCKED, "every minor"),
    "broken properties": ({RESOLVED: "{"}, "4.21", OPENSHIFT, BLOCKED, "cannot be read"),
    "mistyped properties": ({RESOLVED: '{"properties": 7}'}, "4.21", OPENSHIFT, BLOCKED, "every"),
    "a mistyped entry": ({RESOLVED: '{"properties": [7]}'}, "4.21", OPENSHIFT, BLOCKED, "every"),
    "no properties": ({RESOLVED: "{}"}, "4.21", OPENSHIFT, SILENT, ""),
    "broken authored ones": ({AUTHORED: "[{'type'"}, "4.21", OPENSHIFT, UNKNOWN, AUTHORED),
    "they may hide any limit": ({AUTHORED: "[{'type'"}, "1.34", PLAIN, UNKNOWN, AUTHORED),
    "a mistyped maximum": ({MAX_KUBERNETES: ["1.33"]}, "1.34", PLAIN, UNKNOWN, "1.33"),
    "a range that is none": ({RANGE: "v4.12..v4.20"}, "4.21", OPENSHIFT, UNKNOWN, "v4.12..v4.20"),
    "an old list has no end": ({RANGE: "v4.5,v4.6"}, "4.21", OPENSHIFT, SILENT, ""),
    "only authored": (authored("4.20"), "4.21", OPENSHIFT, BLOCKED, "will not stop"),
    "authored nonsense": (authored("soon"), "4.21", OPENSHIFT, UNKNOWN, "soon"),
    "range ends": ({RANGE: "v4.12-v4.20"}, "4.21", OPENSHIFT, BLOCKED, "published"),
    "range takes it in": ({RANGE: "v4.12-v4.21"}, "4.21", OPENSHIFT, WITHIN, ""),
    "exact range": ({RANGE: "=v4.20"}, "4.21", OPENSHIFT, BLOCKED, ""),
    "open range": ({RANGE: "v4.12"}, "4.21", OPENSHIFT, SILENT, ""),
    "Kubernetes limit": ({MAX_KUBERNETES: "1.33"}, "1.34", PLAIN, BLOCKED, "will not stop"),
    "with a patch": ({MAX_KUBERNETES: "1.34.999"}, "1.34", PLAIN, WITHIN, ""),
    "not a version": ({MAX_KUBERNETES: "latest"}, "1.34", PLAIN, UNKNOWN, "latest"),
    "inside OpenShift": ({MAX_KUBERNETES: "1.33"}, "4.21", OPENSHIFT, BLOCKED, "has 1.34"),
    "one of two limits": (
        resolved("4.22") | {MAX_KUBERNETES: "1.33"},
        "4.21",
        OPENSHIFT,
        BLOCKED,
        "",
    ),
    "Kubernetes asked of OpenShift": (resolved("4.20"), "1.34", OPENSHIFT, BLOCKED, "OLM holds"),
    "OpenShift's limit elsewhere": (resolved("4.20"), "1.34", PLAIN, SILENT, "only on OpenShift"),
    "and it clears nothing there": (resolved("4.30"), "1.34", PLAIN, SILENT, ""),
    "perhaps OpenShift": (resolved("4.20"), "1.34", UNTOLD, UNKNOWN, "no ClusterVersion"),
    "minimum above": (
        DeclaredLimits({}, min_kubernetes="1.35.0"),
        "1.34",
        PLAIN,
        BLOCKED,
        "or later",
    ),
    "a minimum is no limit": (
        DeclaredLimits({}, min_kubernetes="1.20.0"),
        "1.34",
        PLAIN,
        SILENT,
        "",
    ),
    "removed API": (DeclaredLimits({}, native_apis=CRON_JOB), "1.25", PLAIN, BLOCKED, "CronJob"),
    "not removed yet": (DeclaredLimits({}, native_apis=CRON_JOB), "4.11", PLAIN, SILENT, ""),
    "a kind that stayed": (DeclaredLimits({}, native_apis=CAPACITY), "1.26", PLAIN, SILENT, ""),
}


@pytest.mark.parametrize("name", CASES)
def test_verdict(name):
    declared, target, platform, expected, said = CASES[name]
    declared = declared if isinstance(declared, DeclaredLimits) else DeclaredLimits(declared)
    reasons = reasons_for(declared, release(target), platform)
    assert status_of(reasons) == expected
    assert said in " ".join(reason.message for reason in reasons)


@pytest.mark.parametrize(("openshift", "kubernetes"), [("4.8", "1.21"), ("4.20", "1.33")])
def test_releases_line_up(openshift, kubernetes):
    assert dotted(release(openshift).kubernetes) == kubernetes
    assert dotted(release(kubernetes).openshift) == openshift


@given(st.integers(16, 60), st.integers(16, 60))
def test_a_limit_blocks_exactly_the_later_releases_in_either_numbering(limit, target):
    as_openshift = [dotted(release(f"1.{minor}").openshift) for minor in (limit, target)]
    for annotations in ({MAX_KUBERNETES: f"1.{limit}"}, resolved(as_openshift[0])):
        for asked in (f"1.{target}", as_openshift[1]):
            reasons = reasons_for(DeclaredLimits(annotations), release(asked), OPENSHIFT)
            assert status_of(reasons) == (BLOCKED if target > limit else WITHIN)


@pytest.mark.parametrize(
    ("product", "text"),
    [
        (Product.KUBERNETES, "4.21"),
        (Product.OPENSHIFT, "1.35"),
        (Product.OPENSHIFT, "4"),
        (Product.KUBERNETES, "1.3"),
        (Product.KUBERNETES, "1.35x"),
        (Product.KUBERNETES, "1." + "9" * 5000),
    ],
    ids=lambda value: value[:12],
)
def test_a_target_that_is_no_release_is_refused(product, text):
    with pytest.raises(BadInput, match=f"{product} version such as"):
        PlatformRelease.parse(product, text)
