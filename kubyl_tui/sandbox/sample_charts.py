"""Invented Helm charts. Their templates only fill in values, so they render without helm too."""

import io
import json
import re
import tarfile
from dataclasses import dataclass

from kubyl_kube.documents import to_yaml
from kubyl_kube.objects import Json, dig

_CONFIG = """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  greeting: {{ .Values.greeting | toJson }}
"""
SECRET = """\
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
stringData:
  password: {{ .Values.auth.password | toJson }}
"""
_SERVICE = """\
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  clusterIP: None
  selector:
    app: {{ .Release.Name }}
  ports:
  - port: 8080
"""
_DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas | toJson }}
  selector:
    matchLabels:
      app: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
    spec:
      containers:
      - name: main
        image: registry.example/{{ .Chart.Name }}:{{ .Chart.AppVersion }}
"""
_CRD = """\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: shelves.library.example
spec:
  group: library.example
  scope: Namespaced
  names: {kind: Shelf, plural: shelves}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              size: {type: integer}
"""
_NOTES = "{{ .Chart.Name }} is up.\nReach it at {{ .Release.Name }}:8080.\n"
_PLACEHOLDER = re.compile(r"\{\{ \.([\w.]+)( \| toJson)? \}\}")


@dataclass(frozen=True)
class SampleChart:
    name: str
    version: str
    app_version: str
    description: str
    values: Json
    files: dict[str, str]

    @property
    def metadata(self) -> Json:
        about = {"name": self.name, "version": self.version, "description": self.description}
        return about | {"apiVersion": "v2", "appVersion": self.app_version}

    def render(self, path: str, release: str, values: Json) -> str:
        chart = {"Name": self.name, "AppVersion": self.app_version}
        scope = {"Release": {"Name": release}, "Chart": chart, "Values": values}

        def filled(found: re.Match[str]) -> str:
            value = dig(scope, *found[1].split("."))
            return json.dumps(value) if found[2] else str(value)

        return _PLACEHOLDER.sub(filled, self.files[path])

    def archive(self) -> bytes:
        own = {"Chart.yaml": to_yaml(self.metadata), "values.yaml": to_yaml(self.values)}
        own["README.md"] = f"# {self.name}\n\n{self.description}\n"
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz") as tar:
            for path, text in (own | self.files).items():
                member = tarfile.TarInfo(f"{self.name}/{path}")
                member.size = len(text.encode())
                tar.addfile(member, io.BytesIO(text.encode()))
        return packed.getvalue()


def _chart(name: str, version: str, app: str, description: str, **more: str) -> SampleChart:
    values = {"replicas": 1, "greeting": "hello", "auth": {"password": "change-me"}}
    templates = {"config": _CONFIG, "secret": SECRET, "deployment": _DEPLOYMENT, **more}
    files = {f"templates/{key}.yaml": text for key, text in templates.items() if text}
    return SampleChart(
        name, version, app, description, values, files | {"templates/NOTES.txt": _NOTES}
    )


_SHOP, _BOOKS = "A shop front with a basket", "Keeps track of shelves, which are custom resources"
CHARTS = {
    f"{chart.name} {chart.version}": chart
    for chart in (
        _chart("storefront", "1.0.0", "3.1", _SHOP),
        _chart("storefront", "1.1.0", "3.2", _SHOP, service=_SERVICE),
        _chart("storefront", "2.0.0", "4.0", _SHOP, service=_SERVICE, config=""),
        _chart(
            "library", "0.4.0", "0.9", _BOOKS, crd=_CRD + "              label: {type: string}\n"
        ),
        _chart(
            "library", "0.5.0", "1.0", _BOOKS, crd=_CRD + "              title: {type: string}\n"
        ),
        _chart("mailroom", "5.2.0", "12.0", "Sorts and forwards messages"),
        _chart("mailroom", "5.3.0", "12.1", "Sorts and forwards messages"),
        _chart("guestbook", "0.1.0", "1.0", "A page that visitors can sign", service=_SERVICE),
    )
}
