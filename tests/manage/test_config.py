"""A Subscription's config as text, and back."""

from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubyl_kube.errors import BadInput
from kubyl_tui.olm.subscription_config import (
    PARTS,
    config_facts,
    consequences,
    texts_of,
    with_texts,
)

FROM_SECRET = {"name": "HTTPS_PROXY", "valueFrom": {"secretKeyRef": {"name": "a", "key": "b"}}}
BRIEFLY = {"key": "down", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 30}
DEBUG = {"name": "DEBUG", "value": "$(HTTP_PROXY)"}
CONFIG = {
    "env": [{"name": "HTTP_PROXY", "value": "http://ada:hunter2@proxy:3128"}, DEBUG, FROM_SECRET],
    "resources": {"limits": {"cpu": 1}, "claims": [{"name": "gpu"}]},
    "tolerations": [BRIEFLY],
    "nodeSelector": {"role": "infra"},
}
EDITS = {
    "a proxy keeps its place": (
        {"HTTP_PROXY": "other:80"},
        {"env": [{"name": "HTTP_PROXY", "value": "other:80"}, DEBUG, FROM_SECRET]},
    ),
    "cleared proxies go": ({"HTTP_PROXY": "", "HTTPS_PROXY": ""}, {"env": [DEBUG]}),
    "an empty value is a value": (
        {"NO_PROXY": '""'},
        {"env": [*CONFIG["env"], {"name": "NO_PROXY", "value": ""}]},
    ),
    "claims stay": (
        {"limits": "", "requests": "memory=1Gi"},
        {"resources": {"claims": [{"name": "gpu"}], "requests": {"memory": "1Gi"}}},
    ),
    "seconds stay": (
        {"tolerations": "*, down:NoExecute"},
        {"tolerations": [{"operator": "Exists"}, BRIEFLY]},
    ),
}


@pytest.mark.parametrize(("texts", "changed"), EDITS.values(), ids=EDITS)
def test_an_edit_changes_its_part_alone(texts, changed):
    config = deepcopy(CONFIG)
    assert with_texts(config, texts_of(config) | texts) == CONFIG | changed
    assert config == CONFIG


@pytest.mark.parametrize(
    ("part", "text", "message"),
    [
        ("requests", "cpu=1500m", "above its limit"),
        ("limits", "memory=1GB", "not a resource and a quantity"),
        ("limits", "mem=1Gi", "not a resource and a quantity"),
        ("tolerations", "a=b:Never", "not a toleration"),
        ("tolerations", "*=b", "not a toleration"),
        ("HTTP_PROXY", "two words", "takes an address"),
        ("HTTPS_PROXY", "(valueFro", "takes an address"),
    ],
)
def test_what_a_deployment_would_refuse_is_refused(part, text, message):
    with pytest.raises(BadInput, match=message):
        with_texts(CONFIG, {part: text})


WORDS = ["cpu=1", "memory=.5Gi", "a", "a=", "a=b:NoSchedule", "*:NoExecute", '""', "=", ":", "é"]


@given(st.sampled_from(PARTS), st.lists(st.sampled_from(WORDS), max_size=3).map(", ".join))
def test_what_is_accepted_reads_back_the_same_and_can_be_cleared(part, text):
    try:
        config = with_texts({}, {part: text})
    except BadInput:
        return
    assert with_texts({}, texts_of(config)) == config
    assert with_texts(config, {part: ""}) == {}


def test_surprises_are_told_and_passwords_are_not():
    proxy, resources = consequences({}, CONFIG)
    assert "Not set: NO_PROXY." in proxy and "no requests" in resources
    assert list(consequences(CONFIG, CONFIG)) == []
    assert config_facts(CONFIG)[0] == ("HTTP_PROXY", "http://proxy:3128 (login hidden)")
