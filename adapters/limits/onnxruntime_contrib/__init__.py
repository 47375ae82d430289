"""ONNX Runtime's limits for the operators of the suite `contrib`."""

from opconform.adapters.limits.onnxruntime_contrib import attention, layers, products

REFUSALS = (*attention.REFUSALS, *layers.REFUSALS, *products.REFUSALS)
EXCUSES = (*attention.EXCUSES, *layers.EXCUSES, *products.EXCUSES)
