"""Equal quantities are no drift, for a release or for a revision."""

import pytest

from kubyl_kube.documents import parse
from kubyl_tui.domain.drift import as_declared
from kubyl_tui.features.helm.drift import drifted

REWRITTEN = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: sized}
spec:
  selector: {matchLabels: {app: sized}}
  template:
    metadata: {labels: {app: sized}}
    spec:
      volumes: [{name: scratch, emptyDir: {sizeLimit: 1024Mi}}]
      containers:
      - name: main
        image: 127.0.0.1/sized
        resources: {limits: {cpu: 0.5, memory: 2048Mi}}
        env: [{name: CPUS, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1}}}]
---
apiVersion: v1
kind: LimitRange
metadata: {name: sized}
spec:
  limits:
  - type: Container
    max: {cpu: 2}
    min: {cpu: 0.1}
    default: {cpu: 1000m}
    defaultRequest: {cpu: 0.5}
    maxLimitRequestRatio: {cpu: 4}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: sized}
spec:
  maxReplicas: 2
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: sized}
  metrics:
  - {type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1024Mi}}}
  - {type: External, external: {metric: {name: queue}, target: {type: Value, value: 1000}}}
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: sized}
handler: sized
overhead: {podFixed: {cpu: 0.25}}
"""


async def test_the_servers_spelling_of_a_quantity_is_no_drift(client):
    for manifest in parse(REWRITTEN, ""):
        resource = await client.resolve(manifest["apiVersion"], manifest["kind"])
        ref = resource.ref("sized", "default")
        live = await client.patch(ref, manifest, "apply-patch+yaml", dry_run=True)
        assert drifted(manifest, live) == []
        assert as_declared(live, manifest) == manifest


@pytest.mark.parametrize(
    ("path", "declared", "live"),
    [
        (("emptyDir", "sizeLimit"), "1000Mi", "1Gi"),
        (("emptyDir", "sizeLimit"), "1Gi", "sNaN"),
        (("data", "sizeLimit"), "1024Mi", "1Gi"),
        (("env", "value"), "1024Mi", "1Gi"),
        (("spec", "version"), "1.10", "1.1"),
    ],
)
def test_other_amounts_and_other_texts_are_drift(path, declared, live):
    sides = ({"kind": "Thing", path[0]: {path[1]: value}} for value in (declared, live))
    assert drifted(*sides) == [path]
