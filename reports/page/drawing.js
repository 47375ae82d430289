// A small drawing of a graph, from its inputs at the top. Constants are left to the list beside it.

const MOST_DRAWN = 40; // nodes
const BOX_HEIGHT = 24;
const ROW_PITCH = 44;
const BOX_GAP = 14;
const LETTER_WIDTH = 7.3;
const LONGEST_LABEL = 26;

function boxOf(kind, text, sources) {
  const label = text.length > LONGEST_LABEL ? `${text.slice(0, LONGEST_LABEL - 1)}…` : text;
  const row = Math.max(-1, ...sources.map((source) => source.row)) + 1;
  return { kind, label, sources, row, width: label ? label.length * LETTER_WIDTH + 18 : 0 };
}

/** A box for each input, node and unread result. `nodes` come after those whose results they read. */
function boxesOf(nodes, constants) {
  const boxes = [];
  const add = (...parts) => boxes[boxes.push(boxOf(...parts)) - 1];
  const makers = new Map();
  for (const { op, reads, writes, isCulprit } of nodes) {
    const names = present(reads).filter((name) => !constants.includes(name));
    for (const name of names) if (!makers.has(name)) makers.set(name, add("value", name, []));
    const sources = distinct(names.map((name) => makers.get(name)));
    const box = add(isCulprit ? "node.culprit" : "node", isCulprit ? `✕ ${op}` : op, sources);
    for (const name of writes) makers.set(name, box);
  }
  const read = new Set(nodes.flatMap((node) => node.reads));
  for (const name of present(nodes.map((node) => node.writes))) if (!read.has(name)) add("value", name, [makers.get(name)]);
  return boxes;
}

/** Starts go just above their first reader, and a long line gets a place in each row that it crosses. */
function withPassages(boxes) {
  for (const box of boxes.toReversed()) {
    const readers = boxes.filter((other) => other.sources.includes(box));
    const isFree = box.sources.every((source) => !source.sources.length);
    if (isFree && readers.length) box.row = Math.min(...readers.map((reader) => reader.row)) - 1;
  }
  const passages = [];
  for (const box of boxes) {
    box.sources = box.sources.map((source) => {
      let last = source;
      while (last.row < box.row - 1) passages.push(last = boxOf("passage", "", [last]));
      return last;
    });
  }
  return [...boxes, ...passages];
}

/** Centres each row, in the order of its sources, which keeps most lines from crossing. Gives the width. */
function placeAcross(boxes) {
  const rows = [...groupBy(boxes, (box) => box.row)].sort(([a], [b]) => a - b).map(([, row]) => row);
  const widthOf = (row) => row.reduce((sum, box) => sum + box.width + BOX_GAP, 0);
  const width = Math.max(...rows.map(widthOf));
  const pull = ({ sources }) => (sources.length ? sources.reduce((sum, source) => sum + source.x, 0) / sources.length : width);
  for (const row of rows) {
    let left = (width - widthOf(row) + BOX_GAP) / 2;
    for (const box of row.sort((a, b) => pull(a) - pull(b))) {
      box.x = left + box.width / 2;
      left += box.width + BOX_GAP;
    }
  }
  return width;
}

function drawBox({ kind, label, x, row, width }) {
  const y = row * ROW_PITCH;
  if (kind === "passage") return svg("path", { d: `M${x} ${y}v${BOX_HEIGHT}` });
  return svg(`g.${kind}`,
    svg("rect", { x: x - width / 2, y, width, height: BOX_HEIGHT, rx: kind === "value" ? BOX_HEIGHT / 2 : 4 }),
    svg("text", { x, y: y + BOX_HEIGHT / 2, dy: "0.35em" }, label));
}

function drawLine(from, to) {
  const [top, bottom] = [from.row * ROW_PITCH + BOX_HEIGHT, to.row * ROW_PITCH];
  const middle = (top + bottom) / 2;
  return svg("path", { d: `M${from.x} ${top}C${from.x} ${middle} ${to.x} ${middle} ${to.x} ${bottom}` });
}

function graphDrawing(nodes, constants) {
  if (nodes.length > MOST_DRAWN) return null;
  const boxes = withPassages(boxesOf(nodes, constants));
  const width = placeAcross(boxes);
  const height = Math.max(...boxes.map((box) => box.row)) * ROW_PITCH + BOX_HEIGHT + 4;
  const frame = { width, height, viewBox: `0 -2 ${width} ${height}`, role: "img", "aria-label": "A drawing of the nodes that are listed next" };
  return svg("svg.drawing", frame, boxes.map((box) => box.sources.map((source) => drawLine(source, box))), boxes.map(drawBox));
}
