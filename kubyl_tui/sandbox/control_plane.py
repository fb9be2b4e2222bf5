"""A real etcd, API server and controller manager on loopback, with random credentials."""

import http.client
import json
import secrets
import socket
import ssl
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Self

from kubyl_kube.documents import to_yaml
from kubyl_kube.kubeconfig import Target
from kubyl_tui.sandbox import keeper
from kubyl_tui.sandbox.programs import SandboxError

CONTEXT = "sandbox"
START_SECONDS = 120
CONTROLLERS = (
    "garbage-collector-controller",
    "namespace-controller",
    "serviceaccount-controller",
    "clusterrole-aggregation-controller",
    "persistentvolumeclaim-protection-controller",
)
_LONGEST_SOCKET_FOLDER = 70  # A socket's whole path must stay under 108 bytes.


class ControlPlane:
    """A context manager that starts etcd and the API server, and removes every trace on exit."""

    def __init__(self, programs: Path) -> None:
        self.programs = programs
        self.token = secrets.token_hex(24)
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port: int = probe.getsockname()[1]

    def __enter__(self) -> Self:
        temp = tempfile.gettempdir()
        parent = temp if len(temp.encode()) <= _LONGEST_SOCKET_FOLDER else "/tmp"
        self._keeper = subprocess.Popen(
            [sys.executable, "-I", "-S", keeper.__file__, parent],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,  # Ctrl-C goes to the app alone, which then ends the keeper.
        )
        try:
            self.folder = Path(self._answer())
            self.kubeconfig = self.folder / "kubeconfig"
            self.authority = self.folder / "certs" / "apiserver.crt"
            (self.folder / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
            self.kubeconfig.write_text(self._kubeconfig_text())
            self._start_etcd()
            self.start_api_server()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self._keeper.communicate()

    @property
    def target(self) -> Target:
        return Target(self.kubeconfig)

    def _kubeconfig_text(self) -> str:
        cluster = {
            "server": f"https://127.0.0.1:{self.port}",
            "certificate-authority": str(self.authority),
            "disable-compression": True,
        }
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": CONTEXT,
            "clusters": [{"name": CONTEXT, "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": self.token}}],
            "contexts": [{"name": CONTEXT, "context": {"cluster": CONTEXT, "user": "admin"}}],
        }
        return to_yaml(config)

    def _answer(self) -> str:
        assert self._keeper.stdout
        if answer := self._keeper.stdout.readline().strip():
            return str(answer)
        raise SandboxError("the sandbox's keeper process ended early")

    def _run(self, program: str, flags: dict[str, object] | None) -> int:
        assert self._keeper.stdin
        argv = flags and [str(self.programs / program), *(f"--{k}={v}" for k, v in flags.items())]
        print(json.dumps([program, argv]), file=self._keeper.stdin, flush=True)
        return int(self._answer())

    def _start_etcd(self) -> None:
        # Anyone on the machine can reach loopback, so etcd gets sockets in the private folder.
        clients, peers = "unix://etcd.sock:0", "unix://peer.sock:0"
        flags: dict[str, object] = {
            "data-dir": "etcd",
            "listen-client-urls": clients,
            "advertise-client-urls": clients,
            "listen-peer-urls": peers,
            "initial-advertise-peer-urls": peers,
            "initial-cluster": f"default={peers}",
            "heartbeat-interval": 20,
            "election-timeout": 100,
            "unsafe-no-fsync": "true",
        }
        self._run("etcd", flags)

    def start_api_server(self, **extra_flags: object) -> None:
        """Starts the API server, killing any that runs, and waits until it is ready."""
        # The key that the server makes for its own certificate also signs service account tokens.
        key = self.authority.with_suffix(".key")
        flags: dict[str, object] = {
            "etcd-servers": f"unix://{self.folder}/etcd.sock:0",
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "secure-port": self.port,
            "cert-dir": self.authority.parent,
            "endpoint-reconciler-type": "none",
            "token-auth-file": "tokens.csv",
            "anonymous-auth": "false",
            "authorization-mode": "RBAC",
            # The server dials a conversion webhook at its Service's address.
            "service-cluster-ip-range": "127.77.0.0/16",
            "service-account-issuer": "https://kubernetes.default.svc",
            "service-account-key-file": key,
            "service-account-signing-key-file": key,
            # This etcd is too old for streamed lists, and `kubectl get NAME --watch` would fail.
            "feature-gates": "WatchList=false",
            # No pod or Service runs here, so a webhook could only time out.
            "disable-admission-plugins": "MutatingAdmissionWebhook,ValidatingAdmissionWebhook",
            **{name.replace("_", "-"): value for name, value in extra_flags.items()},
        }
        process = Path("/proc", str(self._run("kube-apiserver", flags)), "stat")
        deadline = time.monotonic() + START_SECONDS
        while not self._ready():
            ended = process.read_text().rpartition(") ")[2].startswith("Z")
            if ended or time.monotonic() > deadline:
                log = (self.folder / "kube-apiserver.log").read_text(errors="replace")
                raise SandboxError(f"the API server did not start: {log[-500:].strip()}")
            time.sleep(0.05)

    def stop_api_server(self) -> None:
        self._run("kube-apiserver", None)

    def _ready(self) -> bool:
        try:
            tls = ssl.create_default_context(cafile=self.authority)
            tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
            connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=tls, timeout=5)
            try:
                connection.request(
                    "GET", "/readyz", headers={"Authorization": f"Bearer {self.token}"}
                )
                return connection.getresponse().status == 200
            finally:
                connection.close()
        except (OSError, http.client.HTTPException):
            return False

    def start_controllers(self) -> None:
        """Install CRDs first: the garbage collector notices later ones only every 30 seconds."""
        flags: dict[str, object] = {
            "kubeconfig": self.kubeconfig,
            "controllers": ",".join(CONTROLLERS),
            "leader-elect": "false",
            "secure-port": 0,
            "kube-api-qps": 200,
            "kube-api-burst": 400,
        }
        self._run("kube-controller-manager", flags)
