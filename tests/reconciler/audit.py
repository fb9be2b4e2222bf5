"""The API server's own record of who asked for what."""

import json
from dataclasses import replace

from kubyl_kube.documents import to_yaml
from kubyl_kube.objects import dig

PREFIX = "controller-"
WRITES = ("create", "update", "patch", "delete", "deletecollection")


class Audit:
    def __init__(self, plane):
        self._plane = plane
        self._log = plane.folder / "audit.log"
        self._policy = plane.folder / "audit-policy.yaml"
        rule = {"level": "Metadata", "users": ["admin"]}
        policy = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [rule]}
        self._policy.write_text(to_yaml(policy))

    def restart_server(self):
        self._plane.start_api_server(
            audit_policy_file=self._policy, audit_log_path=self._log, audit_log_maxsize=2000
        )

    def target(self, name):
        """A connection whose requests are recorded under that name."""
        return replace(self._plane.target, as_user=PREFIX + name, as_groups=("system:masters",))

    def requests(self):
        """What controllers asked, in order of arrival. A watch is there once it has begun."""
        found = {}
        for line in self._log.read_text().splitlines():
            # A server that is killed can leave a line unfinished.
            if PREFIX in line and line.endswith("}") and line.count('"auditID"') == 1:
                event = json.loads(line)
                if who(event).startswith(PREFIX):
                    found[event["auditID"]] = event
        return sorted(found.values(), key=lambda event: event["requestReceivedTimestamp"])

    def writes(self):
        """Dry runs and refused writes included."""
        return [event for event in self.requests() if event["verb"] in WRITES]


def who(event):
    return dig(event, "impersonatedUser", "username", default="")


def resource_of(event):
    return dig(event, "objectRef", "resource")


def took_effect(event):
    succeeded = dig(event, "responseStatus", "code", default=500) < 300
    return succeeded and "dryRun" not in event["requestURI"]
