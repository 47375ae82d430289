// Between the protocol's tensors and those of ONNX Runtime Web.

import { Tensor } from "onnxruntime-web";

const ARRAYS = {
  bool: Uint8Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  float16: globalThis.Float16Array ?? Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
};
const NIBBLES = ["int4", "uint4"];

function readStrings(bytes) {
  const strings = [];
  for (let at = 0; at < bytes.length; ) {
    const end = at + 4 + bytes.readUInt32LE(at);
    strings.push(bytes.toString("utf8", at + 4, end));
    at = end;
  }
  return strings;
}

function stringBytes(string) {
  const bytes = Buffer.from(`size${string}`);
  bytes.writeUInt32LE(bytes.length - 4);
  return bytes;
}

// The protocol gives each nibble a byte, and the runtime wants two in one.
function packNibbles(bytes) {
  const length = Math.ceil(bytes.length / 2);
  return Uint8Array.from({ length }, (_, at) => bytes[2 * at] | ((bytes[2 * at + 1] ?? 0) << 4));
}

function unpackNibbles(data, length) {
  return Uint8Array.from({ length }, (_, at) => (data[at >> 1] >> (4 * (at & 1))) & 15);
}

export function toRuntime({ dtype, shape, bytes }) {
  if (dtype === "string") return new Tensor(dtype, readStrings(bytes), shape);
  if (NIBBLES.includes(dtype)) return new Tensor(dtype, packNibbles(bytes), shape);
  // The copy is aligned.
  return new Tensor(dtype, new ARRAYS[dtype](new Uint8Array(bytes).buffer), shape);
}

function bytesOf({ type, data, size }) {
  if (type === "string") return Buffer.concat(data.map(stringBytes));
  if (NIBBLES.includes(type)) return unpackNibbles(data, size);
  return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
}

export function fromRuntime(tensor) {
  return { dtype: tensor.type, shape: tensor.dims, bytes: bytesOf(tensor) };
}
