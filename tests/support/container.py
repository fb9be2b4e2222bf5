"""Reads the Containerfile, since the tests have no container engine to build it."""

from pathlib import Path

CONTAINERFILE = Path(__file__).parents[2] / "Containerfile"


def instructions(name):
    lines = (line.partition(" ") for line in CONTAINERFILE.read_text().splitlines())
    return [rest for first, _, rest in lines if first == name]


def copied_into_the_image():
    from_clone = (line for line in instructions("COPY") if not line.startswith("--from"))
    return [source for line in from_clone for source in line.split()[:-1]]
