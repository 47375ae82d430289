"""Resizing."""

from opconform.adapters.lowerings.core import Node, Value
from opconform.adapters.lowerings.image_resizing import UNUSED, plan_resize
from opconform.adapters.lowerings.tflite.calls import apply, parameter, rule
from opconform.adapters.lowerings.tflite.layout import reshape, transpose


@rule("Resize", ignoring=UNUSED)
def resize(node: Node, x: Value, roi: Value | None = None, *targets: Value | None) -> Value:
    plan = plan_resize(node)
    builtin = "RESIZE_NEAREST_NEIGHBOR" if plan.is_nearest else "RESIZE_BILINEAR"
    image = transpose(reshape(x, plan.image), plan.order)
    size = parameter(plan.shape[1:3], *(each for each in targets if each and each.size))
    y = apply(node, builtin, image, size, shape=plan.shape, **plan.flags)
    return reshape(transpose(y, [plan.order.index(axis) for axis in range(4)]), node.result.shape)
