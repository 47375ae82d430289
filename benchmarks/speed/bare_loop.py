"""Only creates and runs the sessions: no isolation, judging or report. The floor for any runner."""

import contextlib
import pickle
import sys
from pathlib import Path

import onnxruntime

onnxruntime.set_default_logger_severity(4)
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
for model, feeds in pickle.loads(Path(sys.argv[1]).read_bytes()):
    with contextlib.suppress(Exception):
        session = onnxruntime.InferenceSession(
            model, options, ["CPUExecutionProvider"], enable_fallback=0
        )
        session.run(None, feeds)
