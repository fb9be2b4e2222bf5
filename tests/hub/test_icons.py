import io
import sys

import pytest
from PIL import Image

from tests.hub.icon_size import icon_pixels_sent
from tests.hub.package_server import ICON, PackageServer
from tests.hub.support import manifest
from tests.support.kubeconfig import write_config
from tests.support.terminal import OnTerminal
from widgets import icon_pixels
from widgets.icon import monogram, protocol
from widgets.icon_pixels import SIDE, small_png

RED, WHITE = (255, 0, 0), (255, 255, 255)


def raster(size=(40, 40), kind="PNG", mode="RGB"):
    Image.new(mode, size, "red").save(data := io.BytesIO(), kind)
    return data.getvalue()


async def middle(image):
    png = await small_png(image)
    return png and Image.open(io.BytesIO(png)).getpixel((SIDE // 2, SIDE // 2))


def svg(inside, before=""):
    spaces = 'xmlns="http://www.w3.org/2000/svg" xmlns:l="http://www.w3.org/1999/xlink"'
    return (
        f'{before}<svg {spaces} width="9mm" height="9mm" viewBox="0 0 9 9">{inside}</svg>'.encode()
    )


async def test_drawings_and_photographs_become_one_small_square():
    linked = svg('<defs><rect id="r" width="9" height="9" fill="red"/></defs><use l:href="#r"/>')
    for image in (ICON, linked, raster((900, 300)), raster(kind="GIF")):
        assert await middle(image) == RED


async def test_a_drawing_cannot_read_files(tmp_path):
    from resvg_py import svg_to_bytes

    (file := tmp_path / "private.png").write_bytes(raster())
    for link in ("href", "l:href"):
        drawing = svg(f'<image {link}="{file}" width="9" height="9"/>')
        unguarded = Image.open(io.BytesIO(svg_to_bytes(drawing.decode(), dpi=96)))
        assert unguarded.getpixel((9, 9))[:3] == RED
        assert await middle(drawing) == WHITE
    entity = f'<!DOCTYPE svg [<!ENTITY e SYSTEM "{file}">]>'
    assert await small_png(svg("<text>&e;</text>", entity)) is None


async def test_limits(monkeypatch):
    padded = ICON + b" " * icon_pixels.MAX_BYTES
    nested = svg("<g>" * 20_000 + "</g>" * 20_000)
    for image in (b"", b"not an image", padded, nested, raster((4097, 4097), mode="1")):
        assert await small_png(image) is None
    monkeypatch.setattr(icon_pixels, "SECONDS", 0)
    assert await small_png(ICON) is None


TERMINALS = {
    "kitty": ({"TERM": "xterm-kitty"}, "kitty"),
    "foot": ({"TERM": "foot"}, "sixel"),
    "unknown": ({"TERM": "xterm-256color"}, ""),
    "multiplexed": ({"TERM": "tmux-256color", "TERM_PROGRAM": "WezTerm"}, ""),
    "no colour": ({"TERM": "xterm-kitty", "NO_COLOR": "1"}, ""),
    "chosen": ({"TMUX": "x", "KUBYL_ICONS": "blocks"}, "blocks"),
    "off": ({"TERM": "xterm-kitty", "KUBYL_ICONS": "off"}, ""),
}


@pytest.mark.parametrize(("environ", "expected"), TERMINALS.values(), ids=TERMINALS)
def test_protocol(environ, expected):
    assert protocol(environ) == expected


def test_monograms():
    titles = ["Kepler", "Argo CD", "The Silo Operator", "Operator", "***", "漢字"]
    assert list(map(monogram, titles)) == ["Ke", "AC", "Si", "Op", "?", "漢字"]


@pytest.mark.parametrize(("kind", "drawn"), [("kitty", "\U0010eeee"), ("sixel", "\x1bP")])
def test_a_terminal_gets_the_picture_and_is_asked_nothing(tmp_path, kind, drawn):
    with PackageServer([manifest("kepler-operator"), manifest("zither")]) as server:
        config = write_config(tmp_path / "config", "test", server.url)
        argv = [sys.executable, "-m", "kubyl_tui", "--kubeconfig", config, "--tab", "hub"]
        with OnTerminal(argv, {"KUBYL_ICONS": kind}) as terminal:
            terminal.expect(drawn)
            assert not any(ask in terminal.output for ask in (b"\x1b[c", b"\x1b[16t", b"a=q"))
            terminal.type("j")
            terminal.expect("zither 1.0.0")


def test_an_icon_fills_its_six_by_three_cells(tmp_path):
    assert icon_pixels_sent([sys.executable, "-m", "kubyl_tui"], tmp_path, (7, 14)) == (42, 42)
