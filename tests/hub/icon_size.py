"""The size of the icon that a real process sends to a terminal."""

from tests.hub.package_server import PackageServer
from tests.hub.support import manifest
from tests.support.kubeconfig import write_config
from tests.support.terminal import OnTerminal


def icon_pixels_sent(program, folder, cell):
    """Width and height, from the header of the Sixel picture."""
    with PackageServer([manifest("kepler-operator")]) as server:
        config = write_config(folder / "hub-config", "test", server.url)
        argv = [*program, "--kubeconfig", config, "--tab", "hub"]
        with OnTerminal(argv, {"KUBYL_ICONS": "sixel"}, cell=cell) as terminal:
            return tuple(map(int, terminal.expect(r'q"1;1;(\d+);(\d+)\D').groups()))
