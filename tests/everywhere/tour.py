"""A process that walks the app and runs each command, noting whom it calls and what it runs."""

import asyncio
import json
import os
import sys
from pathlib import Path

from kubyl_tui.arguments import parse_args
from kubyl_tui.cli import main
from kubyl_tui.domain.log import start_logging
from kubyl_tui.features.revisions import command as controller
from kubyl_tui.features.tabs import TABS
from kubyl_tui.shell.session import Session
from tests.everywhere.walk import walker
from tests.everywhere.world import attempted_writes
from tests.support.cluster import eventually

_FORMATS = ([], ["-o", "json"])
_READING = [
    *(["get", tab, *output] for tab in TABS for output in _FORMATS),
    *(["review", "pantry", *output] for output in (*_FORMATS, ["-o", "markdown"])),
    *(["review", "--all", *output] for output in (*_FORMATS, ["-o", "markdown"])),
    *(["doctor", *output] for output in _FORMATS),
    *(["readiness", to, *o] for to in ("--kubernetes=1.35", "--olm-v1") for o in _FORMATS),
]
COMMANDS = [
    *_READING,
    ["approve", "pantry", "--version=1.3.0", "--yes", "--accept=warning,unchecked"],
    ["repair", "granary", "--check=stored-version", "--yes"],
    ["dump", "dump.yaml"],
    ["dump", "dump.yaml.gz"],
    ["review", "-f", "dump.yaml", "-o", "markdown"],
    ["readiness", "--openshift=4.22"],
    ["completion", "bash"],
]
addresses, started = set(), []


def _audit(event, arguments):
    if event in ("socket.connect", "socket.sendto"):
        addresses.add(str(arguments[1][:2]))
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        addresses.add(str(arguments[:2]))
    elif event in ("subprocess.Popen", "os.exec", "os.posix_spawn", "os.system"):
        started.append(str(arguments))  # With the environment that it is given.


async def _in_the_app():
    async with walker(Session.from_args(parse_args([]))) as host:
        visits = await host.walk()
    os.environ["XDG_CONFIG_HOME"] += "-unmarked"  # The walk has marked the context read-only.
    before = len(attempted_writes())
    running = asyncio.create_task(controller.run(parse_args(["controller"])))
    # It tries again only once it has dealt with the refusal of its claim to the Lease.
    await eventually(lambda: len(attempted_writes()) > before + 1)
    running.cancel()
    await asyncio.wait([running])
    return [{"id": v.id, "writes": v.writes, "agreed": v.agreed, "sent": v.sent} for v in visits]


if __name__ == "__main__":
    os.umask(0o022)
    sys.addaudithook(_audit)
    start_logging()
    report = {"visits": asyncio.run(_in_the_app())}
    report["statuses"] = {" ".join(command): main(command) for command in COMMANDS}
    Path(sys.argv[1]).write_text(json.dumps(report | {"addresses": [*addresses], "ran": started}))
