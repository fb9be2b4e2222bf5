"""A credential in each place and form in which clusters hold one."""

import gzip
import json
from base64 import b64encode

from kubyl_kube.documents import to_yaml
from kubyl_tui.revisions.masking import LAST_APPLIED
from tests.review.invented import thing

CANARY = "hunter2canary"
NUMBER = 7315926048


def encoded(data):
    return b64encode(data if isinstance(data, bytes) else data.encode()).decode()


SECRET = thing("v1", "Secret", "a", stringData={"a": CANARY})
PLACES = {
    "Secret": SECRET,
    "Secret as JSON": json.dumps([SECRET]),
    "Secret as cut JSON": json.dumps(SECRET)[:-1],
    "Secret as YAML": to_yaml(SECRET),
    "step": {"kind": "BundleSecret", "manifest": json.dumps({"data": {"a": CANARY}})},
    "cut step": {"kind": "Secret", "manifest": f'{{"data": "{CANARY}'},
    "ConfigMap": thing("v1", "ConfigMap", "a", data={"a.ini": CANARY}),
    "last applied": {"annotations": {LAST_APPLIED: CANARY}},
    "env": {"env": [{"name": "A", "value": CANARY}]},
    "env as a map": {"extraEnv": {"A": CANARY}},
    "env as text": {"environment": [f"A={CANARY}"]},
    "field": {"clientSecret": CANARY},
    "fields": {"apiKeys": [CANARY]},
    "named value": {"name": "db.password", "value": CANARY},
    "flag": ["--db-password", CANARY],
    "joined flag": [f"--token={CANARY}"],
    "URL": f"https://me:{CANARY}@proxy.example.com",
    "query": f"https://example.com/?access_token={CANARY}&a=b",
    "key": f"-----BEGIN EC PRIVATE KEY-----\n{CANARY}",
    "field with a short name": {"dbPass": CANARY, "pwd": CANARY, "auth": CANARY},
    "field with a long name": {"passwordHash": CANARY, "client-key-data": CANARY},
    "token annotation": {"openshift.io/token-secret.value": CANARY},
    "pull secret": {".dockerconfigjson": json.dumps({"auths": {"a": {"auth": CANARY}}})},
    "connection string": {"connectionString": f"Server=a;Pwd={CANARY};"},
    "number": {"password": NUMBER},
    "below a field": {"password": {"value": CANARY}, "credentials": [{"aws": {"id": CANARY}}]},
    "template of a Secret": {"template": {"stringData": {"a": CANARY}}},
    "list of Secrets": {"kind": "SecretList", "items": [{"data": {"a": CANARY}}]},
    "ConfigMap step": {"kind": "ConfigMap", "manifest": json.dumps({"data": {"a": CANARY}})},
    "YAML": f"smtp:\n  auth_password: {CANARY}\n",
    "YAML block": f"a: 1\ntoken: |\n  {CANARY}\n",
    "env in YAML": f"env:\n- name: A\n  value: {CANARY}\n",
    "INI": f"[smtp]\npassword = {CANARY}\n",
    "JSON in words": f'it refused {{"apiKey": "{CANARY}"}}',
    "quoted": f"PASSWORD='a {CANARY}' start",
    "command line": f"exec tool --password {CANARY} -v",
    "header": f"Authorization: Bearer {CANARY}",
    "JWT": f"it refused eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJhIn0.{CANARY}",
    "URL with a token": f"https://{CANARY}@git.example.com/a",
    "URL with a slash": f"db://me:{CANARY}/a@db/a",
    "Go DSN": f"me:{CANARY}@tcp(db:3306)/a",
    "refused patch": {"message": f"Invalid value: {json.dumps(json.dumps(SECRET))}: no"},
    "refused in Go": {"message": f"failed: &{{map[data:map[a:{CANARY}] kind:Secret]}}"},
    "zipped copy": {"objectset.rio.cattle.io/applied": encoded(gzip.compress(CANARY.encode()))},
    "encoded Secret": encoded(json.dumps(SECRET)),
    "encoded key": encoded(f"-----BEGIN PRIVATE KEY-----\n{CANARY}"),
}
TRACES = {
    CANARY,
    str(NUMBER),
    PLACES["encoded Secret"],
    PLACES["encoded key"],
    *PLACES["zipped copy"].values(),
}


def traces_in(text):
    return {trace for trace in TRACES if trace in text}
