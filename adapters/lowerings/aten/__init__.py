"""A case as a short list of functional ATen calls, which PyTorch and ExecuTorch both take.

The program's `meta` holds:

- `values`: the dtype and shape of each tensor, by name;
- `calls`: each with `op` ("add.Tensor"), `args`, `kwargs`, and the names of its `results`. An
  argument is plain JSON, `{"tensor": name}`, `{"dtype": name}` or `{"float": "inf"}`;
- `constants`: the inputs that are weights;
- `invalid`: whether the runtime is meant to refuse it.
"""

from opconform.adapters.lowerings.aten.program import lower

__all__ = ["lower"]
