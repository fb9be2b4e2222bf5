"""Charts that need no pod, so that helm's waits end on a cluster without nodes."""

from kubyl_kube.documents import to_yaml
from kubyl_kube.objects import Resource
from kubyl_tui.sandbox.crds import crd
from kubyl_tui.sandbox.sample_charts import SECRET, SampleChart

CONFIG = """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}%s
  labels:
    tier: web
data:
  greeting: {{ .Values.greeting | toJson }}
"""
KEPT = """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-kept
  annotations: {helm.sh/resource-policy: keep}
"""
GATE = """\
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-gate
  annotations: {helm.sh/hook: "pre-upgrade,pre-rollback"}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: registry.example/gate}]
"""
FROZEN = (
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: frozen}\nimmutable: true\ndata: {a: %s}\n"
)
VALUES = {"greeting": "hello", "auth": {"password": "change-me"}}
SCHEMA = '{"properties": {"greeting": {"type": "string"}}}'


def chart(name, version, values=VALUES, files=(), **templates):
    files = {f"templates/{key}.yaml": text for key, text in templates.items()} | dict(files)
    return SampleChart(name, version, "1", f"The {name} chart", values, files)


def kind_of(group):
    return Resource(f"{group}.example", "v1", "gadgets", "Gadget")


def gadget_crd(group, version="v1", **properties):
    schema = {
        "type": "object",
        "properties": {"spec": {"type": "object", "properties": properties}},
    }
    return to_yaml(
        crd(Resource(f"{group}.example", version, "gadgets", "Gadget"), {version: schema})
    )


def gadget(group, name, **spec):
    head = {"apiVersion": f"{group}.example/v1", "kind": "Gadget"}
    return head | {"metadata": {"name": name}, "spec": spec}


_PARTS = {"config": CONFIG % "", "secret": SECRET, "kept": KEPT}
_FILES = {
    "values.schema.json": SCHEMA,
    "templates/NOTES.txt": "Log in with {{ .Values.auth.password }}",
}
WEB = [
    chart("web", "1.0.0", files=_FILES, **_PARTS, old=CONFIG % "-old"),
    chart("web", "1.1.0", files=_FILES, **_PARTS, new=CONFIG % "-new"),
]
