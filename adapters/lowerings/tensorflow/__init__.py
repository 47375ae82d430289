"""Lowers a case to calls of TensorFlow's raw ops. docs/backends/tensorflow.md describes them.

`meta["calls"]` lists them in order, each with its `op`, `attrs` and `role`, and the names of its
`inputs` and `outputs`. An input of many tensors is a list of names. `meta["cpu_only"]` says why no
other device can be judged, or is empty.
"""

from opconform.adapters.lowerings.tensorflow.program import lower

__all__ = ["lower"]
