"""Turns a stranger's image into a small PNG, in a process of its own.

A drawing can ask for any amount of time, memory or stack, and only a process can be stopped.
"""

import asyncio
import io
import sys
from contextlib import suppress

MAX_BYTES = 1 << 20
MAX_PIXELS = 4096 * 4096
MAX_MEMORY = 1 << 30
SECONDS = 10
SIDE = 128
_EMBEDDED = ("#", "data:image/png;", "data:image/jpeg;", "data:image/gif;")


async def small_png(image: bytes) -> bytes | None:
    """A square of `SIDE` pixels. None if the image is damaged or past a limit."""
    if not 0 < len(image) <= MAX_BYTES:
        return None
    pipe, nowhere = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-P", __file__, stdin=pipe, stdout=pipe, stderr=nowhere
    )
    try:
        png, _ = await asyncio.wait_for(process.communicate(image), SECONDS)
    except TimeoutError:
        return None
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    return png if process.returncode == 0 else None


def _drawn(svg: bytes) -> bytes:
    from xml.etree import ElementTree

    from resvg_py import svg_to_bytes

    root = ElementTree.fromstring(svg)
    for element in root.iter():
        for name, target in list(element.attrib.items()):
            # The renderer would open any file that a link names.
            if name.endswith("href") and not target.startswith(_EMBEDDED):
                del element.attrib[name]
    text = ElementTree.tostring(root, encoding="unicode")
    return svg_to_bytes(text, width=SIDE, height=SIDE, dpi=96, skip_system_fonts=True)


def _shrunk(data: bytes) -> bytes:
    from PIL import Image, ImageOps

    is_svg = data.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")
    formats = ("PNG", "JPEG", "GIF", "WEBP")
    image = Image.open(io.BytesIO(_drawn(data) if is_svg else data), formats=formats)
    if image.width * image.height > MAX_PIXELS:
        sys.exit(1)
    inner = ImageOps.contain(image.convert("RGBA"), (SIDE * 7 // 8, SIDE * 7 // 8))
    # Logos are drawn for a white page, and a dark one would vanish on a dark theme.
    square = Image.new("RGB", (SIDE, SIDE), "white")
    square.paste(inner, ((SIDE - inner.width) // 2, (SIDE - inner.height) // 2), inner)
    square.save(png := io.BytesIO(), "PNG")
    return png.getvalue()


if __name__ == "__main__":
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))
    if sys.platform == "linux":  # macOS refuses this limit.
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    sys.stdout.buffer.write(_shrunk(sys.stdin.buffer.read()))
