from collections.abc import Mapping

from opconform.adapters.adapter import RUNNERS, Adapter, Option
from opconform.adapters.limits.jax import LIMITS


def _environment(options: Mapping[str, str]) -> dict[str, str]:
    return {
        "JAX_PLATFORMS": options["device"].partition(":")[0],
        "PJRT_NPROC": options["threads"],
        # Or the first worker would take three quarters of a GPU's memory.
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    }


ADAPTER = Adapter(
    name="jax",
    summary="JAX, compiled by XLA for any of its devices",
    lowering="opconform.adapters.lowerings.jax:lower",
    runner=RUNNERS / "jax_runner.py",
    install='pip install "opconform[jax]"',
    distributions=("jax",),
    options={
        "device": Option("a JAX platform and index, such as cuda, cuda:1 or tpu", default="cpu"),
        "math": Option(
            "full turns on 64-bit types and the highest matmul precision; default leaves JAX's own",
            default="full",
            choices=("full", "default"),
        ),
        "threads": Option("threads in XLA's pools on the CPU", default="1"),
    },
    environment=_environment,
    limits=LIMITS,
)
