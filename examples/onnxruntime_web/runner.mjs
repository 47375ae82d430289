// An opconform runner for ONNX Runtime Web, on its WebAssembly provider.

import { InferenceSession, env } from "onnxruntime-web";

import { pack, readFrames } from "./frames.mjs";
import { accountOf, kernelsRunBy } from "./kernels.mjs";
import { fromRuntime, toRuntime } from "./tensors.mjs";

const LEVELS = ["auto", "none", "basic", "extended", "all"];
const FATAL_ONLY = 4;
// How its JavaScript refuses a dtype. The host knows the words of its C++, by `runtime`.
const NO_SUCH_DTYPE = /^unsupported (data )?type: \w+$/;

/** Ends a request with a status other than `ok`. */
class Declined extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

async function callRuntime(call) {
  try {
    return await call();
  } catch (error) {
    // A trap is WebAssembly's segmentation fault. Nothing can be trusted after one.
    if (error instanceof WebAssembly.RuntimeError) {
      console.error(error.stack);
      process.exit(1);
    }
    const message = error?.message ?? `it threw ${error}`;
    if (message.includes("Failed to construct locale")) {
      throw new Declined("skip", "this machine lacks the locale that the kernel needs");
    }
    throw new Declined(NO_SUCH_DTYPE.test(message) ? "unsupported" : "error", message);
  }
}

function objectionTo({ form = "onnx", options }) {
  const { optimization = "auto", ...others } = options;
  const [unknown] = Object.keys(others);
  if (form !== "onnx") return "this runner takes only form=onnx";
  if (unknown) return `there is no option.${unknown}, only option.optimization`;
  if (!LEVELS.includes(optimization)) return `option.optimization is one of ${LEVELS.join(", ")}`;
  return null;
}

async function load({ meta, outputs }, model, level) {
  // A quantised case reaches its kernel only through fusion.
  if (level === "auto") level = meta.quantised || meta.graph ? "all" : "none";
  const session = await callRuntime(() =>
    InferenceSession.create(model, {
      executionProviders: ["wasm"],
      graphOptimizationLevel: level === "none" ? "disabled" : level,
      logSeverityLevel: FATAL_ONLY,
      enableProfiling: true,
    }),
  );
  return { session, meta, outputs, account: null };
}

async function run(program, inputs) {
  if (!program) throw new Declined("skip", "the program was not loaded, so it can't be fed again");
  const feeds = Object.fromEntries(inputs.map((tensor) => [tensor.name, toRuntime(tensor)]));
  const results = await callRuntime(() => program.session.run(feeds));
  program.account ??= accountOf(kernelsRunBy(program.session), program.meta);
  return program.outputs.map(({ name }) => fromRuntime(results[name]));
}

function failureOf(error) {
  if (error instanceof Declined) return { status: error.status, message: error.message };
  return { status: "error", origin: "runner", message: error.stack };
}

const send = (...frame) => new Promise((sent) => process.stdout.write(pack(...frame), sent));

env.wasm.numThreads = 1;
let level;
let program = null;
for await (const { header, payload, tensors } of readFrames(process.stdin)) {
  if (header.type === "start") {
    const message = objectionTo(header);
    if (message) {
      await send({ type: "refused", message });
      break;
    }
    level = header.options.optimization ?? "auto";
    const about = { runtime: "onnxruntime", version: env.versions.web, device: "wasm" };
    await send({ type: "ready", protocol: 1, form: "onnx", can_keep: true, ...about });
    continue;
  }
  const result = { type: "result", id: header.id };
  try {
    if (header.type === "run") {
      const earlier = program;
      program = null;
      await callRuntime(() => earlier?.session.release());
      program = await load(header, payload, level);
    }
    const outputs = await run(program, tensors);
    await send({ ...result, status: "ok", ...program.account }, outputs);
  } catch (error) {
    await send({ ...result, ...failureOf(error) });
  }
}
