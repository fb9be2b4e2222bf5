import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubyl_tui.domain.grants import Allowance, grants_of
from tests.review.invented import bundle, reviewed, rule, thing, waiting

RBAC = "rbac.authorization.k8s.io"
PODS = rule("get", "pods")


async def changes(old, new, *files, old_files=(), targets=None):
    move = bundle("1.0.0", *old_files, **old), bundle("2.0.0", *files, **new)
    review = await reviewed(waiting(move, targets=targets))
    return [(f.level, f.check, f.subject) for f in review.findings if f.section == "RBAC"]


def url(path):
    return {"nonResourceURLs": [path], "verbs": ["get"]}


COVERED = {
    "by a wildcard verb": (rule("*", "pods"), PODS),
    "by a wildcard resource": (rule("get", "*"), rule("get", "pods/log")),
    "by a wildcard group": (rule("get", "pods", "*"), PODS),
    "by a subresource of any": (rule("get", "*/scale"), rule("get", "pods/scale")),
    "by any name": (PODS, rule("get", "pods", resourceNames=["a"])),
    "by a URL prefix": (url("/logs/*"), url("/logs/a")),
    "by any URL": (url("*"), url("/metrics")),
}


@pytest.mark.parametrize(("wide", "narrow"), COVERED.values(), ids=COVERED)
async def test_only_the_wider_rule_is_a_gain(wide, narrow):
    narrowing = await changes({"cluster": [wide]}, {"cluster": [narrow]})
    widening = await changes({"cluster": [narrow]}, {"cluster": [wide]})
    assert [check for _, check, _ in narrowing] == ["rbac-lost"]
    assert [check for _, check, _ in widening] == ["rbac-gained"]


GAINS = {
    "get on secrets": ("warning", rule("get", "secrets")),
    "* on pods": ("warning", rule("*", "pods")),
    "get on *.apps": ("warning", rule("get", "*", "apps")),
    f"escalate on roles.{RBAC}": ("warning", rule("escalate", "roles", RBAC)),
    f"bind on roles.{RBAC}": ("warning", rule("bind", "roles", RBAC)),
    "impersonate on users": ("warning", rule("impersonate", "users")),
    "create on pods/exec": ("warning", rule("create", "pods/exec")),
    "create on serviceaccounts/token": ("warning", rule("create", "serviceaccounts/token")),
    "get, list on nodes": ("info", rule("list get", "nodes")),
    "get on secrets.example.com": ("info", rule("get", "secrets", "example.com")),
    "get on /metrics": ("info", url("/metrics")),
}


@pytest.mark.parametrize("subject", GAINS)
async def test_sensitive_gains_are_flagged(subject):
    level, gained = GAINS[subject]
    assert await changes({}, {"cluster": [gained]}) == [(level, "rbac-gained", subject)]


async def test_a_namespace_rule_that_becomes_cluster_wide():
    old, new = {"local": [PODS]}, {"cluster": [PODS]}
    assert await changes(old, new) == [("warning", "rbac-cluster-wide", "get on pods")]
    assert await changes(old, new, targets=[]) == []


async def test_namespace_rules_are_cluster_wide_under_an_all_namespaces_group():
    review = await reviewed(waiting((bundle("1.0.0"), bundle("2.0.0", local=[PODS])), targets=[]))
    (message,) = (f.message for f in review.findings if f.section == "RBAC")
    assert "cluster-wide by ServiceAccount kiln (a namespace rule, but" in message


async def test_a_renamed_account_gains_nothing_but_a_second_one_does():
    old, new = bundle("1.0.0", cluster=[PODS]), bundle("2.0.0", cluster=[PODS])
    install = new[0]["spec"]["install"]["spec"]
    install["clusterPermissions"][0]["serviceAccountName"] = "other"
    assert (await reviewed(waiting((old, new)))).operators[0].section("RBAC")
    install["permissions"] = []
    assert not (await reviewed(waiting((old, new)))).operators[0].section("RBAC")
    install["clusterPermissions"][0]["serviceAccountName"] = "default"
    assert (await reviewed(waiting((old, new)))).operators[0].section("RBAC")


async def test_a_pod_that_moves_to_an_account_of_unknown_rights():
    own, other = ({"pod": {"serviceAccountName": name}} for name in ("kiln", "admin"))
    assert await changes(own, other) == [("warning", "rbac-binding", "ServiceAccount admin")]
    assert await changes(other, other) == []


async def test_a_role_that_gathers_other_roles():
    role = thing(f"{RBAC}/v1", "ClusterRole", "helper")
    gathering = role | {"aggregationRule": {"clusterRoleSelectors": [{}]}}
    expected = [("warning", "rbac-binding", "ClusterRole matching {}")]
    assert await changes({}, {}, gathering, old_files=[role]) == expected
    assert await changes({}, {}, gathering, old_files=[gathering]) == []


async def test_roles_and_bindings_shipped_as_files():
    def role(*rules):
        return thing(f"{RBAC}/v1", "ClusterRole", "helper", rules=list(rules))

    def binding(role_name, home="works"):
        reference = {"kind": "ClusterRole", "name": role_name}
        subjects = [{"kind": "ServiceAccount", "name": "kiln", "namespace": home}]
        return thing(f"{RBAC}/v1", "ClusterRoleBinding", "b", roleRef=reference, subjects=subjects)

    live = [role(PODS), binding("helper")]
    assert await changes({}, {}, *live, old_files=live) == []
    moved = await changes({}, {}, role(PODS), binding("helper", "yard"), old_files=live)
    assert moved == [("info", "rbac-binding", "ClusterRole helper")]
    wider = role(PODS, rule("get", "secrets")), binding("cluster-admin")
    assert await changes({}, {}, *wider, old_files=live) == [
        ("blocker", "immutable-field", "ClusterRoleBinding b"),
        ("warning", "rbac-gained", "get on secrets"),
        ("warning", "rbac-binding", "ClusterRole cluster-admin"),
    ]


def some(*words):
    return st.lists(st.sampled_from(words), min_size=1, max_size=2)


RULES = st.lists(
    st.fixed_dictionaries(
        {
            "verbs": some("get", "list", "*"),
            "apiGroups": some("", "apps", "*"),
            "resources": some("pods", "pods/log", "*/log", "*"),
        },
        optional={"resourceNames": some("a", "b")},
    ),
    max_size=3,
)


def permits(rules, grant):
    """The authorizer's own procedure: one rule must match in every part."""
    subresource = "*/" + grant.resource.partition("/")[2]
    return any(
        {grant.verb, "*"} & set(each["verbs"])
        and {grant.group, "*"} & set(each["apiGroups"])
        and {grant.resource, "*", subresource} & set(each["resources"])
        and grant.name in each.get("resourceNames", [grant.name])
        for each in rules
    )


@given(RULES, RULES)
def test_flattened_rules_allow_what_the_rules_do(held, asked):
    split = [each | {"verbs": [verb]} for each in reversed(held) for verb in each["verbs"]]
    allowance = Allowance(grants_of(split, cluster_wide=True))
    for grant in grants_of([*held, *asked], cluster_wide=True):
        assert allowance.allows(grant) == permits(held, grant)
