"""Secrets in the forms and places in which clusters hold them. Each has a text of its own."""

import gzip
import json
import re
import zlib
from base64 import b64decode
from contextlib import suppress

from kubyl_kube.documents import to_yaml
from kubyl_tui.domain.masking import LAST_APPLIED
from tests.review.invented import thing
from tests.support.builders import encoded

NUMBER = 7315926048
_CANARY = re.compile(rf"canary[a-z0-9-]*|{NUMBER}")


def secret(value):
    return thing("v1", "Secret", "shipped", data={"a": encoded(value)}, stringData={"b": value})


_FORMS = {
    "bare word": lambda s: s,
    "numbered field": lambda s: {"password2": s},
    "field with no hint": lambda s: {"motto": s},
    "field in another language": lambda s: {"kennwort": s},
    "field called name": lambda s: {"name": s},
    "field called image": lambda s: {"image": s},
    "field called kind": lambda s: {"apiVersion": "v1", "kind": s},
    "field called message": lambda s: {"message": s},
    "field called description": lambda s: {"description": s},
    "labels below the top": lambda s: {"metadata": {"labels": {"app": s}}},
    "selector": lambda s: {"selector": {"matchLabels": {"app": s}}},
    "reference": lambda s: {"secretKeyRef": {"name": "a", "key": s}},
    "pretended CRD": lambda s: {"kind": "CustomResourceDefinition", "spec": {"versions": s}},
    "list": lambda s: ["a", [s]],
    "number": lambda s: {"pin": NUMBER},
    "URL as a key": lambda s: {f"https://me:{s}@git.example.com": True},
    "setting as a key": lambda s: {f"PIN={s}": None},
    "header field": lambda s: {"headers": {"Authorization": f"Token {s}"}},
    "header list": lambda s: {"httpHeaders": [{"name": "X-Auth", "value": s}]},
    "cookie": lambda s: f"Cookie: session={s}",
    "curl": lambda s: f"curl -u admin:{s} https://example.com",
    "short flag": lambda s: ["mysql", f"-p{s}"],
    "flag": lambda s: ["--db-password", s],
    "joined flag": lambda s: [f"--licence={s}"],
    "webhook URL": lambda s: f"https://hooks.example.com/services/T0/B0/{s}",
    "signed URL": lambda s: f"https://files.example.com/a?sig={s}",
    "URL with a login": lambda s: f"amqp://me:{s}@queue/a",
    "Go DSN": lambda s: f"me:{s}@tcp(db:3306)/a",
    "JDBC": lambda s: f"jdbc:oracle:thin:me/{s}@db",
    "JAAS": lambda s: f'PlainLoginModule required username="a" password="{s}";',
    "htpasswd": lambda s: f"admin:$apr1${s}",
    "netrc": lambda s: f"machine a login b password {s}",
    "XML": lambda s: f"<server><pw>{s}</pw></server>",
    "INI": lambda s: f"[smtp]\nword = {s}\n",
    "YAML": lambda s: f"receivers:\n- routing: {s}\n",
    "SQL": lambda s: f"CREATE USER a IDENTIFIED BY '{s}'",
    "prose": lambda s: f"Log in with {s} for now.",
    "PEM": lambda s: f"-----BEGIN EC PRIVATE KEY-----\n{s}",
    "JWT": lambda s: f"eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJhIn0.{s}",
    "env": lambda s: {"env": [{"name": "A", "value": s}]},
    "env as a map": lambda s: {"extraEnv": {"A": s}},
    "pull secret": lambda s: {".dockerconfigjson": json.dumps({"auths": {"a": {"auth": s}}})},
    "Secret": secret,
    "Secret as JSON": lambda s: json.dumps([secret(s)]),
    "Secret as cut JSON": lambda s: json.dumps(secret(s))[:-1],
    "Secret as YAML": lambda s: to_yaml(secret(s)),
    "last applied": lambda s: {"annotations": {LAST_APPLIED: s}},
    "base64": lambda s: encoded(f"the word is {s}"),
    "zipped": lambda s: encoded(gzip.compress(s.encode())),
}
FORMS = {name: form("canary" + re.sub("[^a-z]", "", name.lower())) for name, form in _FORMS.items()}
"""Each secret is a plain word, so nothing about its look gives it away."""

_POD = json.dumps({"containers": [{"env": [{"name": "DB_PASSWORD", "value": "a} canarypod"}]}]})
MESSAGES = {
    "pod template": f'Job.batch "a" is invalid: spec.template: Invalid value: {_POD}: immutable',
    "cut pod template": f"spec.template: Invalid value: {_POD[:-6]}",
    "Go struct": 'Invalid value: core.PodSpec{Env:[]core.EnvVar{{Value:"canarystruct"}}}: no',
    "Go map": "failed: map[data:map[a:canarymap] kind:Secret]",
    "patch": f"patch: Invalid value: {json.dumps(json.dumps(secret('canarypatch')))}: no",
    "list": 'spec.args: Invalid value: ["a","canarylist"]: too many',
    "scalar": 'spec.a: Invalid value: "canaryscalar": must be of type integer: "canaryscalar"',
    "escaped scalar": 'spec.a: Unsupported value: "a\\": canaryescaped": supported values: "b"',
    "number": f"spec.pin: Invalid value: {NUMBER}: should be less than or equal to 5",
    "diff": 'pod updates may not change fields\n@@ -1,2 +1,2 @@\n-  "canarydiff"\n',
    "YAML": "could not apply:\nstringData:\n  a: canaryyaml\n",
    "webhook URL": 'Post "https://hooks.example.com/services/canaryhook": timeout',
    "URL with a login": "dial postgres://me:canarylogin/a@db:5432 failed",
    "Go DSN": "dial me:canarydsn@tcp(db:3306)/a failed",
    "header": "sent Authorization: Bearer canarybearer and got 401",
    "setting": "started with DB_PW=canarysetting",
    "named": "wrong password: canarynamed",
    "flag": "ran tool --password canaryflag",
    "curl": "ran curl -u admin:canarycurl",
    "PEM": "cannot parse -----BEGIN PRIVATE KEY-----\ncanarypem",
    "token in prose": "the server did not take canary7f3k9q today",
    "denial": 'admission webhook "a.example.com" denied the request: canary-x9y2 is too weak',
}


def readings(data, depth=6):
    """The data, and all that can be unpacked or decoded from it."""
    yield data
    for decode, pieces in (
        (gzip.decompress, [data]),
        (zlib.decompress, [data]),
        (b64decode, set(re.findall(rb"[A-Za-z0-9+/]{14,}={0,2}", data))),
    ):
        for piece in pieces if depth else ():
            with suppress(ValueError, OSError, EOFError, zlib.error):
                yield from readings(decode(piece), depth - 1)


def traces_in(text):
    decoded = (reading.decode(errors="replace") for reading in readings(text.encode()))
    return {trace for reading in decoded for trace in _CANARY.findall(reading)}
