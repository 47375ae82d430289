"""The writer for CLBlast, whose plain API is its C one."""

import os

from opconform.repro.plain.draft import Draft, NoScript, block
from opconform.repro.plain.literals import call_source, number_source

# The letter in a routine's name, and how a scalar is passed.
_PRECISIONS = {
    "float16": ("H", "ctypes.c_uint16(int(np.float16({}).view(np.uint16)))"),
    "float32": ("S", "ctypes.c_float({})"),
    "float64": ("D", "ctypes.c_double({})"),
}
_LAYOUTS = {"row": ("101", "(0, 1, 2)"), "column": ("102", "(0, 2, 1)")}


def clblast(draft: Draft) -> None:
    meta, options = draft.program.meta, draft.options
    ((_, dtype),) = draft.program.outputs
    letter, scalar = _PRECISIONS[dtype]
    (layout, axes), padding = _LAYOUTS[options["layout"]], int(options["padding"])
    library = "find_library('clblast')"
    if "library" in options:
        library = repr(os.path.expanduser(options["library"]))
    else:
        draft.imports.append("from ctypes.util import find_library")
    draft.imports += ["from ctypes import c_size_t, c_void_p", "import pyopencl as cl"]
    if "c" not in draft.define_inputs():
        unread = f"np.full({tuple(meta['result'])}, np.nan, np.{dtype})"
        draft.setup.append(f"c = {unread}  # at beta = 0, GEMM must not read it")
    draft.setup.append(
        block(f"""
            clblast = ctypes.CDLL({library})
            device = next(
                each
                for platform in cl.get_platforms()
                for each in platform.get_devices()
                if {draft.device!r}.startswith(f"{{each.name}} ({{platform.name}} ")
            )
            queue = cl.CommandQueue(cl.Context([device]))

            def upload(stack):
                lines = stack.transpose{axes}
                padded = np.pad(lines, [(0, 0), (0, 0), (0, {padding})], constant_values=np.nan)
                stored = np.ascontiguousarray(padded)
                flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
                return stored, cl.Buffer(queue.context, flags, hostbuf=stored)
        """)
    )
    draft.feeding.append('matrices = {"a": upload(a), "b": upload(b), "c": upload(c)}')
    (count, m, n), is_batched = meta["result"], meta["batched"]
    shapes = {"c": meta["result"]} | {name: each.shape for name, each in draft.program.inputs}
    if any(fed.shape != shapes[name] for feeds in draft.later for name, fed in feeds):
        raise NoScript("a script for CLBlast has one set of sizes, and a later run changes them")

    def matrix(name: str) -> str:
        stacked, *sides = shapes[name]
        lines, length = sides if options["layout"] == "row" else reversed(sides)
        sizes = [0, length + padding]
        if is_batched:
            sizes.append(0 if stacked == 1 and name != "c" else lines * (length + padding))
        return f"c_void_p(matrices[{name!r}][1].int_ptr), *map(c_size_t, {sizes})"

    routine = f"CLBlast{letter}gemm{'StridedBatched' if is_batched else ''}"
    draft.calls += [
        "# Layouts: 101 is row-major, 102 column-major. 111 is as it is, 112 transposed.",
        call_source(
            f"status = clblast.{routine}",
            ", ".join([layout, *(str(111 + each) for each in meta["transposed"])]),
            f"*map(c_size_t, {[m, n, shapes['a'][1 if meta['transposed'][0] else 2]]})",
            scalar.format(number_source(float(meta["alpha"]))),
            matrix("a"),
            matrix("b"),
            scalar.format(number_source(float(meta["beta"]))),
            matrix("c"),
            *([f"c_size_t({count})"] if is_batched else []),
            "ctypes.byref(c_void_p(queue.int_ptr))",
            "None",
        ),
        "if status:",
        f'    raise RuntimeError(f"{routine} gave status {{status}}; clblast_c.h names it")',
        "queue.finish()",
    ]
    draft.reading += ["for name, (stored, buffer) in matrices.items():"]
    draft.reading += ["    cl.enqueue_copy(queue, stored, buffer)"]
    if padding:
        draft.reading += [
            f"    if not np.isnan(stored[..., -{padding}:]).all():",
            '        raise RuntimeError(f"CLBlast wrote to the padding of {name.upper()}")',
        ]
    result = "matrices['c'][0]" + (f"[..., :-{padding}]" if padding else "")
    draft.reading.append(f"outputs = [{result}.transpose{axes}.reshape({tuple(meta['shape'])})]")
