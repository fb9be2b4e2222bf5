"""Runs the guides' commands, as written, beside the app on its sandbox."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.terminal import OnTerminal

DOCS = Path(__file__).parents[2] / "docs"
# In this order, no guide upgrades an operator that a later one needs as it was.
GUIDES = {
    "plan-a-cluster-upgrade": ["granary", '"steps"'],
    "gate-a-pull-request": ["lighthouse", "kubyl-gate"],
    "fix-a-stuck-operator": ["image cannot be pulled", "(held)", "Repaired on sandbox"],
    "patch-a-fleet": ["blocked", "healthy"],
    "review-an-upgrade": ["BLOCKED", "Repaired on sandbox", "healthy", "3 hops"],
}
TESTED_WITH_THE_APP = {"roll-out-a-cod"}


@pytest.fixture(scope="module")
def sandbox(programs):
    with OnTerminal([sys.executable, "-m", "kubyl_tui", "--sandbox"]) as app:
        kubeconfig = app.expect(r"KUBECONFIG=(\S+/kubeconfig)")[1]
        path = os.pathsep.join([str(Path(sys.executable).parent), str(programs), os.defpath])
        yield app, {"KUBECONFIG": kubeconfig, "PATH": path}


def test_every_guide_is_run():
    assert {page.stem for page in DOCS.glob("guides/*.md")} == {*GUIDES, *TESTED_WITH_THE_APP}


@pytest.mark.parametrize("guide", GUIDES)
def test_the_commands_work(sandbox, guide, tmp_path):
    app, environment = sandbox
    (tmp_path / "docs").symlink_to(DOCS)
    log = tmp_path / "printed"
    for block in re.findall("```sh\n(.*?)```", (DOCS / f"guides/{guide}.md").read_text(), re.S):
        # Only a block's last command may say that it exits 1.
        script = re.sub(r"(?m)^(.*?) +# exits 1\n\Z", r"set +e; \1; test $? = 1", block)
        with log.open("a") as output:
            shell = subprocess.Popen(
                ["timeout", "120", "bash", "-ec", script],
                cwd=tmp_path,
                env=os.environ | environment,
                stdout=output,
                stderr=output,
            )
        while shell.poll() is None:
            app.rest(0.05)  # The app, and so the stand-in, stops when nobody reads its terminal.
        assert shell.returncode == 0, block + log.read_text()
    printed = log.read_text()
    assert [words for words in GUIDES[guide] if words not in printed] == [], printed
