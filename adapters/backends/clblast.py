from collections.abc import Mapping

from opconform.adapters.adapter import RUNNERS, Adapter, Option


def _library() -> str | None:
    """CLBlast tells no version without being loaded, so its file name stands in."""
    from ctypes.util import find_library
    from importlib.util import find_spec

    return find_library("clblast") if find_spec("pyopencl") else None


def _pocl_threads(options: Mapping[str, str]) -> dict[str, str]:
    # PoCL 4 renamed the variable.
    return dict.fromkeys(("POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT"), options["threads"])


ADAPTER = Adapter(
    name="clblast",
    summary="CLBlast's GEMM on any OpenCL device",
    lowering="opconform.adapters.lowerings.blas:lower",
    runner=RUNNERS / "clblast_runner.py",
    install='apt-get install libclblast1 pocl-opencl-icd && pip install "opconform[clblast]"',
    probe=_library,
    environment=_pocl_threads,
    options={
        "layout": Option("how matrices are stored", default="row", choices=("row", "column")),
        "padding": Option("poisoned elements added to each leading dimension", default="0"),
        "platform": Option("the OpenCL platform: its number, or a part of its name"),
        "device": Option("its number, a part of its name, or cpu, gpu or accelerator"),
        "library": Option("the path of another build of libclblast", in_label=False),
        "threads": Option("threads within one operator, on PoCL", default="1"),
    },
)
