"""Many rewrites leave alone a node that reads an input or gives an output."""

from opconform.graphs.builder import Wire


def inner(wire: Wire) -> Wire:
    """Adds a node that loses nothing, to put its neighbour in the middle of the graph."""
    if wire.dtype == "bool":
        return wire.builder.Not(wire)
    return wire + wire if wire.dtype.startswith("uint") else -wire
