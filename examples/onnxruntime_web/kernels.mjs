// Tells how a case was computed, from the kernels that ONNX Runtime's profiler saw run.

import fs from "node:fs";

const LAYOUT = ["Transpose", "ReorderInput", "ReorderOutput"];
const WRAPPING = ["DequantizeLinear", "QuantizeLinear"];

// The profiler has no file to write to, so it prints to descriptor 1, where the frames go.
let printed = null;
const writeSync = fs.writeSync;
fs.writeSync = (descriptor, text, ...rest) => {
  if (descriptor !== 1 || typeof text !== "string") return writeSync(descriptor, text, ...rest);
  printed?.push(text);
  return Buffer.byteLength(text);
};

/** Those of the session's runs so far. It ends the profile, so ask only once. */
export function kernelsRunBy(session) {
  printed = [];
  session.endProfiling();
  const events = JSON.parse(printed.join(""));
  printed = null;
  const runs = events.filter((event) => event.name.endsWith("_kernel_time"));
  const kernels = new Map(runs.map(({ name, args }) => [args.node_index, { name, ...args }]));
  const dtypes = (tensors) => tensors.flatMap(Object.keys);
  return [...kernels.values()].map((kernel) => ({
    name: kernel.name,
    op: kernel.op_name,
    takes: dtypes(kernel.input_type_shape),
    gives: dtypes(kernel.output_type_shape),
  }));
}

/** The keys of a `result` that say so. A graph may be folded, since it tests the optimiser. */
export function accountOf(kernels, { op, quantised, graph }) {
  if (graph) {
    const isWidened = kernels.some(({ name }) => name.startsWith("InsertedPrecisionFreeCast"));
    return isWidened ? { note: "computed in float32, in part or wholly" } : {};
  }
  if (!kernels.length) return { no_kernel: "ONNX Runtime folded the graph away, so no kernel ran" };
  const working = kernels.filter((kernel) => kernel.op === op || !LAYOUT.includes(kernel.op));
  const route = working.length === 1 ? "native" : "composed";
  const own = working.filter((kernel) => !WRAPPING.includes(kernel.op));
  if (quantised && own.length && own.every((kernel) => kernel.takes[0] === "float")) {
    return { route: "composed", note: "computed in float32, so no quantised kernel ran" };
  }
  const widens = (kernel) =>
    kernel.op === "Cast" && kernel.takes[0] === "float16" && kernel.gives[0] === "float";
  if (route === "composed" && kernels.some(widens)) {
    return { route, note: "computed in float32, so no float16 kernel ran" };
  }
  return { route };
}
