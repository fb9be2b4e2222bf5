"""What a user with no kubeconfig sees."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from widgets.details import Blocks, Card
from widgets.key_line import KeyLine

SANDBOX = "sandbox"


class WelcomeScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("s", "sandbox", "Start the sandbox", id="sandbox"),
        Binding("q,escape", "app.quit", "Quit", id="leave"),
    ]
    DEFAULT_CSS = "WelcomeScreen { align: center middle; Blocks { width: 70; max-width: 96%; } }"

    def __init__(self, problem: str) -> None:
        super().__init__()
        self.problem = problem

    def compose(self) -> ComposeResult:
        advice = "Set KUBECONFIG, pass --kubeconfig, or read a dump with --from."
        sandbox = (
            "A real Kubernetes API server on this machine, with sample operators. Its programs"
            " are downloaded once, and the cluster is gone when you quit."
        )
        yield Blocks(
            [
                Card("No cluster to connect to", [self.problem, advice], "warning"),
                Card("Press s to try the sandbox", [sandbox], "good"),
            ]
        )
        yield KeyLine()

    def action_sandbox(self) -> None:
        self.app.exit(SANDBOX)
