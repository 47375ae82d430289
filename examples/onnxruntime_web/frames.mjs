// The frames of opconform's runner protocol. A tensor here is {name, dtype, shape, bytes}.

const MAGIC = Buffer.from("\x89OPCONF\n", "latin1");
const PREFIX_BYTES = 20;

function unpack(frame) {
  let at = PREFIX_BYTES;
  const take = (length) => frame.subarray(at, (at += length));
  const header = JSON.parse(take(frame.readUInt32LE(8)).toString());
  const payload = take(header.payload_bytes);
  const tensors = header.tensors.map((tensor) => ({ ...tensor, bytes: take(tensor.bytes) }));
  return { header, payload, tensors };
}

export async function* readFrames(stream) {
  let chunks = [];
  let held = 0;
  let needed = PREFIX_BYTES;
  for await (const chunk of stream) {
    chunks.push(chunk);
    held += chunk.length;
    while (held >= needed) {
      const bytes = Buffer.concat(chunks);
      if (!bytes.subarray(0, MAGIC.length).equals(MAGIC)) throw new Error("this is no frame");
      needed = PREFIX_BYTES + bytes.readUInt32LE(8) + Number(bytes.readBigUInt64LE(12));
      if (held < needed) break;
      yield unpack(bytes.subarray(0, needed));
      chunks = [bytes.subarray(needed)];
      held -= needed;
      needed = PREFIX_BYTES;
    }
  }
}

export function pack(header, tensors = []) {
  const described = tensors.map((tensor) => ({ ...tensor, bytes: tensor.bytes.length }));
  const text = Buffer.from(JSON.stringify({ ...header, tensors: described }));
  const body = Buffer.concat(tensors.map((tensor) => tensor.bytes));
  const prefix = Buffer.alloc(PREFIX_BYTES);
  MAGIC.copy(prefix);
  prefix.writeUInt32LE(text.length, 8);
  prefix.writeBigUInt64LE(BigInt(body.length), 12);
  return Buffer.concat([prefix, text, body]);
}
