"""The validator against a real API server, on generated instances."""

import asyncio
import random
from collections import Counter

import pytest

from kubyl_kube.errors import ApiError
from kubyl_kube.objects import Resource
from kubyl_tui.domain import formats
from kubyl_tui.domain.schemas import INT_OR_STRING, PRESERVES, pruned, rebuilt, show_path
from kubyl_tui.domain.validation import Validator
from kubyl_tui.features.review.folders import read_bundle
from kubyl_tui.sandbox.loader import load_objects
from tests.review.invented import NUMBER, TEXT, crd, instance, record, version
from tests.support.shared import corpus

STRINGS = [
    *("", "a", "abc", "a.b", "A_b", "a\n", "é", "ß9", "٣", "*.a", "/a", "?a", "git", "1", "1.5"),
    *("500m", "1Gi", "10s", "1h30m", "3 days", "5 parsecs", "-1.5h", "10KB/s", "x" * 300),
    *("2024-02-29", "2023-02-29", "0000-01-01", "20240229", "2024-02-29T10:00:00Z"),
    *("2024-02-29t10:00:00.5+01:00", "2024-02-29T10:00:60Z", "2024-02-29 10:00:00Z"),
    *("10.0.0.1", "010.0.0.1", "10.0.0.256", "10.0.0.1/8", "10.0.0.0/33", "::1", "::1/64"),
    *("::ffff:1.2.3.4", "YQ==", "YQ", "#fff", "https://example.com/a", "0" * 24),
    *("123e4567-e89b-42d3-a456-426614174000", "123E4567E89B32D3A456426614174000"),
]
NUMBERS = [0, 1, -1, 2, 3, 100, 65536, 2**31 - 1, 2**31, -(2**31) - 1]
STRAYS = ["a", 7, 1.5, True, {}, []]
# What the API server applies and OLM does not.
SERVER_ONLY = (
    *("default", "x-kubernetes-validations", "x-kubernetes-embedded-resource"),
    *("x-kubernetes-list-type", "x-kubernetes-list-map-keys"),
)


def generated(schema, rng, depth=0):
    """Mostly fitting values, with now and then one that is not."""
    if rng.random() < 0.02:
        return rng.choice(STRAYS)
    if schema.get("nullable") and rng.random() < 0.3:
        return None
    if "enum" in schema and rng.random() < 0.95:
        return rng.choice(schema["enum"])
    match rng.choice(["integer", "string"]) if INT_OR_STRING in schema else schema.get("type"):
        case "object":
            declared = schema.get("properties", {})
            names = rng.sample(sorted(declared), min(len(declared), 2 if depth < 7 else 0))
            names += [name for name in schema.get("required", ()) if rng.random() < 0.98]
            value = {name: generated(declared.get(name, TEXT), rng, depth + 1) for name in names}
            if "additionalProperties" in schema or PRESERVES in schema or rng.random() < 0.1:
                value["other"] = generated(schema.get("additionalProperties", {}), rng, depth + 1)
            return value
        case "array":
            return [
                None if rng.random() < 0.02 else generated(schema["items"], rng, depth + 1)
                for _ in range(rng.choice([0, 1, 1, 2]))
            ]
        case "string":
            return mostly_valid(STRINGS, schema, rng)
        case "integer" | "number":
            return mostly_valid([*NUMBERS, schema.get("minimum", 0)], schema, rng)
        case "boolean":
            return rng.random() < 0.5
    return rng.choice(STRAYS)


def mostly_valid(values, schema, rng):
    """Only steers the choice, so that deep instances are not all refused. The server judges."""
    validator = Validator(schema)
    tried = rng.sample(values, len(values) if rng.random() < 0.85 else 1)
    return next((value for value in tried if not any(validator.violations(value))), tried[0])


async def compare(client, kind, spec_schema, specs):
    """How many the server accepted and refused. It must agree on each, and on what it prunes."""
    served = version(spec=spec_schema)
    await load_objects(client, [crd(served, kind=kind)])
    schema = served["schema"]["openAPIV3Schema"]
    validator, outcomes = Validator(schema), Counter()
    resource = Resource("example.com", "v1", kind.lower() + "s", kind)
    gate = asyncio.Semaphore(4)

    async def one(spec):
        body = instance("a", kind, "default") | {"spec": spec}
        ours = list(validator.violations(body))
        try:
            async with gate:
                kept = await client.create(resource, body, dry_run=True)
        except ApiError as refusal:
            assert refusal.status == 422 and ours, (spec, refusal.message)
            assert any(violation.field in refusal.message for violation in ours), (ours, refusal)
        else:
            # OLM's newer libraries refuse an int32 that is out of range; this server takes it.
            assert all(each.problem.endswith("not a valid int32") for each in ours), spec
            assert set(map(show_path, pruned(body, schema))) == set(
                missing(spec, kept["spec"], ("spec",))
            )
        outcomes[not ours] += 1

    await asyncio.gather(*map(one, specs))
    assert validator.undecided <= {"the format k8s-short-name"}
    return outcomes[True], outcomes[False]


def missing(sent, kept, at):
    if isinstance(sent, dict | list):
        for key, value in sent.items() if isinstance(sent, dict) else enumerate(sent):
            if isinstance(sent, dict) and key not in kept:
                yield show_path((*at, key))
            else:
                yield from missing(value, kept[key], (*at, key))


REAL = {
    "ArgoCD": ("argocd-operator/0.18.0", "argocds.argoproj.io"),
    "Kafka": ("strimzi-kafka-operator/1.0.0", "kafkas.kafka.strimzi.io"),
    "Auth": ("kuadrant-operator/0.11.0", "authpolicies.kuadrant.io"),
    "Collector": ("opentelemetry-operator/0.99.0", "opentelemetrycollectors.opentelemetry.io"),
    "Keycloak": ("keycloak-operator/26.6.0", "keycloaks.k8s.keycloak.org"),
    "Hawtio": ("hawtio-operator/0.4.0", "hawtios.hawt.io"),
}


@pytest.mark.parametrize("kind", REAL)
async def test_real_schemas(client, kind):
    folder, name = REAL[kind]
    real = read_bundle(corpus(f"bundles/{folder}")).crds[name]
    schema = rebuilt(
        real.schema(real.storage)["properties"]["spec"],
        lambda node: {key: value for key, value in node.items() if key not in SERVER_ONLY},
    )
    rng = random.Random(kind)
    accepted, refused = await compare(
        client, kind, schema, [generated(schema, rng) for _ in range(300)]
    )
    assert min(accepted, refused) >= 20


async def test_formats_and_go_patterns(client):
    patterns = [r"^\w+$", r"^\d$", r"^a$", r"^\pL+$", r"^[[:alpha:]]+\z", r"(?i)^\QA.B\E$", r"b"]
    fields = {f"p{n}": TEXT | {"pattern": pattern} for n, pattern in enumerate(patterns)}
    names = [*formats.CHECKED, "date-time", "k8s-short-name", "made-up"]
    fields |= {f"f{n}": TEXT | {"format": name} for n, name in enumerate(names)}
    fields["short"] = TEXT | {"maxLength": 1}
    specs = [{name: text} for name in fields for text in STRINGS]
    assert min(await compare(client, "Text", record(**fields), specs)) > 100


def test_a_number_must_fit_its_format():
    validator = Validator(record(size=NUMBER | {"format": "int32"}))
    assert [len(list(validator.violations({"size": n}))) for n in (2**31 - 1, 2**31)] == [0, 1]


async def test_nulls_numbers_and_alternatives(client):
    either = [{"required": ["a"]}, {"required": ["b"]}]
    fields = {
        "nullable": TEXT,
        "enum": TEXT | {"enum": ["a"]},
        "listed": TEXT | {"enum": ["a", None]},
        "port": {INT_OR_STRING: True, "anyOf": [NUMBER, TEXT], "pattern": "^a", "maximum": 7},
        "above": NUMBER | {"minimum": 1, "exclusiveMinimum": True, "multipleOf": 2},
        "real": {"type": "number", "maximum": 1.5},
        "one": record(a=NUMBER, b=NUMBER) | {"oneOf": either},
        "neither": record(a=NUMBER, b=NUMBER) | {"not": {"anyOf": either}},
        "open": {PRESERVES: True},
        "strict": {"type": "array", "items": TEXT, "maxItems": 1},
    }
    fields = {name: field | {"nullable": True} for name, field in fields.items()}
    values = [None, *NUMBERS, *STRAYS, {"a": 1}, {"a": 1, "b": 1}, {"c": 1}, [None], ["a", "b"]]
    specs = [{name: value} for name in fields for value in values]
    assert min(await compare(client, "Odd", record(**fields), specs)) > 30
