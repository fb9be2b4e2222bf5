"""For putting an odd value in each place of an object."""


def places(value):
    """Every container and key, down to the leaves."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])
