"""A case as a short list of JAX calls.

The program's `meta` holds `calls`, each with `function` (its path below `jax`), `args`, `kwargs`
and the name of its `result`. An argument is plain JSON, where a list stands for a tuple, or
`{"value": name}`, `{"function": path}` or `{"float": "inf"}`. Weights are inputs too.
"""

from opconform.adapters.lowerings.jax.program import lower

__all__ = ["lower"]
