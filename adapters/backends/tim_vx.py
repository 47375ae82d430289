from dataclasses import replace

from opconform.adapters.adapter import Option
from opconform.adapters.backends import litert

ADAPTER = replace(
    litert.ADAPTER,
    name="tim-vx",
    summary="VeriSilicon's TIM-VX, as a delegate of LiteRT",
    install=f"{litert.ADAPTER.install}, and build github.com/VeriSilicon/tflite-vx-delegate",
    options={
        "delegate": Option("the path of libvx_delegate.so", required=True, in_label=False),
        "delegate.*": Option("an option of the delegate"),
    },
    defaults={"jobs": "1"},  # there is one NPU
)
