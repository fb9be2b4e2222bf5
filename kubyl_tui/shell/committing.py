"""Shows a plan's YAML, to copy or save for Git in place of writing to the cluster."""

import re
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual.binding import Binding, BindingType

from kubyl_kube.changes import Plan
from kubyl_kube.errors import BadInput
from kubyl_kube.files import create_privately
from kubyl_kube.steps import Declaration
from kubyl_tui.domain.declared import declaration_of
from kubyl_tui.shell.forms import Field, Values, ask, waiting_for
from kubyl_tui.shell.host import Host, host_of
from kubyl_tui.shell.text import YamlScreen


class CommitScreen(YamlScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("x", "export", "Export", id="yaml.export", tooltip="Save it as a file")
    ]

    def __init__(self, title: str, declaration: Declaration) -> None:
        heading = f"YAML to commit (nothing is written): {title}"
        super().__init__(heading, declaration.masked, declaration.text)
        self._text = declaration.text
        self._file = re.sub("[^a-z0-9.]+", "-", title.lower()).strip("-.")[:80] + ".yaml"

    def _is_whole(self) -> bool:
        """Says so if it is not. Committed, "(hidden)" would replace the real values."""
        if not (whole := self._texts[0] == self._text):
            host_of(self).tell("Some values are hidden, as they may be secret. Press v first.")
        return whole

    def action_copy(self) -> None:
        if self._is_whole():
            self.app.copy_to_clipboard(self._text)
            self.notify("Copied the YAML.")

    def action_export(self) -> None:
        if self._is_whole():
            host, field = host_of(self), Field("File", "An existing file is never replaced")
            form = "Save the YAML", {"path": field}, {"path": self._file}, self._save
            host.start(partial(ask, host, *form, submit="save"))

    async def _save(self, values: Values) -> None:
        try:
            path = Path(values["path"]).expanduser().absolute()
            create_privately(path, self._text)
        except FileExistsError:
            raise BadInput(f"{path} exists already. Choose another name.") from None
        except (OSError, RuntimeError, ValueError) as error:
            raise BadInput(f"The file could not be saved: {error}") from None
        host_of(self).tell(f"Saved {path}. Nothing was written to the cluster.")


async def show_for_git(host: Host, plan: Plan) -> None:
    declaration = await waiting_for(host, partial(declaration_of, plan))
    await host.show(CommitScreen(plan.title, declaration))
