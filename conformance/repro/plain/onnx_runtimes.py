"""Writers for the runtimes that take an ONNX model."""

from pathlib import Path

from opconform.adapters.runners import onnxruntime_settings
from opconform.model.dtypes import ONNX_NUMBERS, name_of
from opconform.repro.plain.draft import Draft, block
from opconform.repro.plain.literals import indented, list_source, numpy_has
from opconform.repro.plain.onnx_model import define_model, element_type
from opconform.running.worker import TELEMETRY_OFF

_LEVELS = {"none": "DISABLE_ALL"} | {
    level: f"ENABLE_{level.upper()}" for level in ("basic", "extended", "all")
}
_THROUGH_ORT_VALUES = """
    # NumPy lacks a dtype here, so the tensors go in and out as OrtValues.
    def source_of(values):
        tensor = numpy_helper.from_array(values, "value")
        result = helper.make_tensor_value_info("value", tensor.data_type, None)
        graph = helper.make_graph([], "source", [], [result], [tensor])
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
        return ort.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])

    def read(value):
        if value.element_type() == onnx.TensorProto.STRING:
            return value.numpy()
        raw = ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes())
        tensor = onnx.TensorProto(data_type=value.element_type(), dims=value.shape(), raw_data=raw)
        return numpy_helper.to_array(tensor)
"""
_AS_ORT_VALUES = """
    sources = {name: source_of(values) for name, values in feeds.items()}
    fed = {name: source.run_with_ort_values(None, {})[0] for name, source in sources.items()}
"""


def _input_dtypes(draft: Draft) -> list[str]:
    return [name_of(values.dtype) for _, values in draft.program.inputs]


def _numpy_has_all(draft: Draft) -> bool:
    outputs = [dtype for _, dtype in draft.program.outputs]
    return all(map(numpy_has, _input_dtypes(draft) + outputs))


def _define_model_fed_in_place(draft: Draft) -> None:
    define_model(draft)
    for line in draft.watch("name", "values"):
        draft.feeding += ["for name, values in feeds.items():", indented(line)]


def _choosing_the_provider(draft: Draft) -> list[str]:
    provider = draft.device
    settings = onnxruntime_settings.provider_settings(provider, draft.options)
    if "plugin" in draft.options:
        number = int(draft.options.get("plugin_device", "0"))
        return [
            "built_in = len(ort.get_ep_devices())",
            f"ort.register_execution_provider_library('plugin', {draft.options['plugin']!r})",
            f"devices = [d for d in ort.get_ep_devices()[built_in:] if d.ep_name == {provider!r}]",
            f"options.add_provider_for_devices([devices[{number}]], {settings!r})",
            "providers = None  # the options hold it",
        ]
    lines = [f"providers = {[(provider, settings)]!r}"]
    if provider == onnxruntime_settings.CUDA:
        first = onnxruntime_settings.FIRST_WITH_USE_TF32
        lines += [
            f"if tuple(map(int, ort.__version__.split('.')[:2])) < {first}:",
            "    del providers[0][1]['use_tf32']  # unknown to that release",
        ]
        if settings["use_tf32"] == "0":
            lines.append("    os.environ['NVIDIA_TF32_OVERRIDE'] = '0'")
    return lines


def onnxruntime(draft: Draft) -> None:
    draft.environment["ORT_DISABLE_TELEMETRY"] = "1"
    draft.imports.append("import onnxruntime as ort")
    _define_model_fed_in_place(draft)
    level, provider = draft.options["optimization"], draft.device
    if level == "auto":
        meta = draft.program.meta
        level = "all" if meta["quantised"] or meta.get("graph") else "none"
    config = onnxruntime_settings.config_entries(draft.options)
    if provider != onnxruntime_settings.CPU and draft.options["fallback"] != "true":
        config["session.disable_cpu_ep_fallback"] = "1"
    libraries = onnxruntime_settings.custom_op_libraries(draft.options)
    draft.setup += [
        "options = ort.SessionOptions()",
        f"options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_{_LEVELS[level]}",
        f"options.intra_op_num_threads = {int(draft.options['threads'])}",
        *(f"options.add_session_config_entry({key!r}, {each!r})" for key, each in config.items()),
        *(f"options.register_custom_ops_library({library!r})" for library in libraries),
        *_choosing_the_provider(draft),
    ]
    draft.loading.append(
        "session = ort.InferenceSession(model.SerializeToString(), options, providers, "
        "enable_fallback=0)"
    )
    if _numpy_has_all(draft):
        draft.calls.append("outputs = session.run(None, feeds)")
    else:
        draft.setup += ["", block(_THROUGH_ORT_VALUES)]
        draft.feeding.append(block(_AS_ORT_VALUES))
        draft.calls.append("values = session.run_with_ort_values(None, fed)")
        draft.reading.append("outputs = [read(value) for value in values]")


def onnx_reference(draft: Draft) -> None:
    draft.imports.append("from onnx.reference import ReferenceEvaluator")
    _define_model_fed_in_place(draft)
    draft.loading.append("evaluator = ReferenceEvaluator(model)")
    draft.calls.append("outputs = evaluator.run(None, feeds)")


def onnx_backend(draft: Draft) -> None:
    module, device = draft.options["module"], draft.options["device"]
    draft.environment |= TELEMETRY_OFF  # it may wrap any runtime
    top = module.partition(":")[0].partition(".")[0]
    if Path(top).is_dir() or Path(f"{top}.py").is_file():
        draft.imports.append("sys.path.append(os.getcwd())")
    draft.imports.append(f"backend = pkgutil.resolve_name({module!r})")
    _define_model_fed_in_place(draft)
    draft.loading.append(f"prepared = backend.prepare(model, {device!r})")
    draft.calls.append("outputs = prepared.run(list(feeds.values()))")
    draft.reading += [
        "if isinstance(outputs, dict):",
        "    outputs = [outputs[each.name] for each in results]",
        "elif isinstance(outputs, (np.ndarray, np.generic)):",
        "    outputs = [outputs]",
    ]


def _openvino_output(at: int, dtype: str) -> str:
    """A copy, since a request may use its outputs' memory again."""
    tensor = f"request.get_output_tensor({at})"
    if numpy_has(dtype):
        return f"{tensor}.str_data" if dtype == "string" else f"{tensor}.data.copy()"
    return f"read({tensor}, {element_type(ONNX_NUMBERS[dtype])})"


def openvino(draft: Draft) -> None:
    draft.environment["OPENVINO_TELEMETRY_OPTOUT"] = "1"
    draft.imports += [
        'sys.modules["openvino.tools.ovc"] = None  # importing the converter sends telemetry',
        "import openvino as ov",
    ]
    define_model(draft)
    config = {"INFERENCE_NUM_THREADS": draft.options["threads"]} if draft.device == "CPU" else {}
    if draft.options["mode"] == "accuracy":
        config["EXECUTION_MODE_HINT"] = "ACCURACY"
    draft.setup += ["core = ov.Core()", f"config = {config | draft.settings('config.')!r}"]
    filling = ["    tensor.data[...] = feeds[name]"]
    if not all(map(numpy_has, _input_dtypes(draft))):
        filling = [
            "    raw = np.frombuffer(numpy_helper.from_array(feeds[name]).raw_data, np.uint8)",
            "    tensor.data.reshape(-1).view(np.uint8)[:] = raw",
        ]
    making = ["    tensor = ov.Tensor(port.element_type, ov.Shape(feeds[name].shape))", *filling]
    if "string" in _input_dtypes(draft):
        making = [
            "    if feeds[name].dtype == object:",
            "        request.set_tensor(port, ov.Tensor(feeds[name].astype(str)))",
            "        continue",
            *making,
        ]
    draft.loading += [
        f"compiled = core.compile_model(core.read_model(model.SerializeToString()), "
        f"{draft.device!r}, config)",
        "request = compiled.create_infer_request()",
    ]
    draft.calls += [
        "for at, port in enumerate(compiled.inputs):",
        "    (name,) = port.names & feeds.keys() or [list(feeds)[at]]",
        *making,
        *map(indented, draft.watch("name", "tensor.data")),
        "    request.set_tensor(port, tensor)",
        "request.start_async()  # at one thread, infer() loses a kernel's exception",
        "request.wait()",
    ]
    dtypes = [dtype for _, dtype in draft.program.outputs]
    if not all(map(numpy_has, dtypes)):
        draft.reading += [
            "",
            "def read(tensor, data_type):",
            "    stored = {'dims': list(tensor.shape), 'raw_data': tensor.data.tobytes()}",
            "    return numpy_helper.to_array(onnx.TensorProto(data_type=data_type, **stored))",
            "",
        ]
    outputs = (_openvino_output(at, dtype) for at, dtype in enumerate(dtypes))
    draft.reading.append(f"outputs = {list_source(outputs)}")


def opencv(draft: Draft) -> None:
    draft.imports.append("import cv2")
    _define_model_fed_in_place(draft)
    draft.setup.append(f"cv2.setNumThreads({int(draft.options['threads'])})")
    draft.setup.append("cv2.redirectError(print)  # or the importer swallows a layer's error")
    if not _numpy_has_all(draft):
        draft.setup.append("cv2.setUseExactNumpyDtypes(True)")
    draft.loading.append(
        "net = cv2.dnn.readNetFromONNX(np.frombuffer(model.SerializeToString(), np.uint8))"
    )
    draft.calls += [
        "for name, values in feeds.items():",
        "    net.setInput(cv2.Mat(values, wrap_channels=False), name)",
        f"outputs = net.forward({[name for name, _ in draft.program.outputs]!r})",
    ]


def tract(draft: Draft) -> None:
    draft.environment["RUST_BACKTRACE"] = "0"
    draft.imports.append("import tract")
    _define_model_fed_in_place(draft)
    draft.setup += [
        'file = tempfile.NamedTemporaryFile(suffix=".onnx")',
        "onnx.save(model, file.name)",
    ]
    draft.loading.append("runnable = tract.onnx().load(file.name).into_model().into_runnable()")
    draft.calls.append("values = runnable.run(list(feeds.values()))")
    if any(dtype == "int64" for _, dtype in draft.program.outputs):
        draft.reading.append(
            block("""
                def read(value):
                    try:
                        return value.to_numpy()
                    except tract.TractError:  # TDim, its int64 for what may become a shape
                        return value.convert_to(tract.DatumType.I64).to_numpy()

                outputs = [read(value) for value in values]
            """)
        )
    else:
        draft.reading.append("outputs = [value.to_numpy() for value in values]")
