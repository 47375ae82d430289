"""A case as a short list of functional ATen calls, which PyTorch and ExecuTorch both take.

The program's `meta` holds:

- `values`: the dtype and shape of each tensor, by name;
- `calls`: each with `op` ("add.Tensor", or outside ATen "quantized::add"), `args`, `kwargs`, and
  the names of its `results`. An argument is plain JSON, `{"tensor": name}`, `{"dtype": name}` or
  `{"float": "inf"}`;
- `constants`: the inputs that are weights;
- `invalid`: whether the runtime is meant to refuse it.
"""

from opconform.adapters.lowerings.aten.targets import lower, lower_for_engines, lower_for_executorch

__all__ = ["lower", "lower_for_engines", "lower_for_executorch"]
