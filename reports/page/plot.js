// The error along the depth of a model. Across, everything is placed in percent and down in pixels,
// so the plot fits any width and its text keeps its size.

const LOG_HEIGHT = 220;
const LANE_HEIGHT = 22;
const LANE_GAP = 10;
const STRIP_HEIGHT = 17; // of one backend's notable nodes
const AXIS_HEIGHT = 40;
const MOST_DECADES = 8; // that get a label
const MOST_POSITIONS = 5;
const POINTS_PER_MARKER = 12;
const SERIES_COLOURS = 5;
const SHAPES = [
  "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0", "M-4-4h8v8h-8z", "M0-5l5 9h-10z", "M0-5.5l5.5 5.5-5.5 5.5-5.5-5.5z",
  "M0 5l5-9h-10z", "M-2-5h4v3h3v4h-3v3h-4v-3h-3v-4h3z", "M-5-5h10l-10 10h10z",
];
const DASHES = ["7 4", "2 3", "9 3 2 3", "14 5"];

// A logarithm has no place for these two, so each has a lane outside the scale.
const laneOf = (value) => (value === null ? "none" : value === 0 ? "zero" : "");

/** A series has `values` by position. One that could not run the model has none. */
function backendSeries({ column, label, depth }) {
  const measured = depth.some((point) => point.error !== null) ? depth : [];
  return {
    label,
    tone: `series-${column % SERIES_COLOURS}`,
    shape: SHAPES[column % SHAPES.length],
    missing: "no finite value",
    values: new Map(measured.map((point) => [point.position, point.error])),
  };
}

function roundingSeries(runs) {
  const byPrecision = groupBy(runs.filter((run) => run.depth.length), (run) => run.precision);
  return [...byPrecision].map(([precision, alike], at) => ({
    label: `rounding alone (${precision})`,
    tone: "rounding",
    dashes: DASHES[at % DASHES.length],
    missing: "without bound",
    values: new Map(alike.flatMap((run) => run.depth).map((point) => [point.position, point.rounding])),
  }));
}

/** From the top: the lane "none", the logarithmic scale and the lane "zero". An empty one is left out. */
function verticalScale(values) {
  const logs = values.filter((value) => !laneOf(value)).map(Math.log10);
  const span = Math.max(1, Math.ceil(Math.max(...logs)) - Math.floor(Math.min(...logs)));
  const step = Math.ceil(span / MOST_DECADES);
  const low = Math.floor(Math.min(...logs));
  const steps = Math.ceil(span / step);
  const decades = logs.length ? Array.from({ length: steps + 1 }, (_, at) => low + at * step) : [];
  const lanes = new Map();
  if (values.includes(null)) lanes.set("none", 0);
  const top = LANE_GAP + (lanes.size ? LANE_HEIGHT : 0);
  let bottom = top + LOG_HEIGHT / (logs.length ? 1 : 4);
  const ofDecade = (decade) => top + LOG_HEIGHT * (1 - (decade - low) / (steps * step));
  if (values.includes(0)) {
    lanes.set("zero", bottom + LANE_GAP);
    bottom += LANE_GAP + LANE_HEIGHT;
  }
  /** `share`, from 0 to 1, keeps the series in a lane apart. */
  const y = (value, share) => (
    laneOf(value) ? lanes.get(laneOf(value)) + LANE_HEIGHT * share : ofDecade(Math.log10(value))
  );
  return { y, ofDecade, decades, lanes, bottom };
}

function positionTicks(nodes) {
  const power = 10 ** Math.max(0, Math.floor(Math.log10(nodes / MOST_POSITIONS)));
  const step = power * [1, 2, 5, 10].find((factor) => power * factor * MOST_POSITIONS >= nodes);
  return distinct([1, ...Array.from({ length: Math.floor(nodes / step) }, (_, at) => (at + 1) * step)]);
}

function axes(scale, across, nodes, base) {
  const level = (y, text) => svg("text", { x: -6, y, dy: "0.35em", "text-anchor": "end" }, text);
  const centred = { "text-anchor": "middle" };
  return [
    scale.decades.map((decade) => {
      const y = scale.ofDecade(decade);
      return [svg("line.rule", { x2: "100%", y1: y, y2: y }), level(y, decade ? `1e${decade}` : "1")];
    }),
    [...scale.lanes].map(([name, y]) => [
      svg("rect.lane", { y, width: "100%", height: LANE_HEIGHT }), level(y + LANE_HEIGHT / 2, name),
    ]),
    positionTicks(nodes).map((position) => {
      const x = `${across(position)}%`;
      return [
        svg("line.rule", { x1: x, x2: x, y2: base + 4 }),
        svg("text", { x, y: base + 16, ...centred }, number(position)),
      ];
    }),
    svg("text", { x: "50%", y: base + 33, ...centred }, "Position of the node in the model"),
    svg("text", { transform: `translate(-52 ${scale.bottom / 2}) rotate(-90)`, ...centred }, "Relative L2 error"),
  ];
}

function marker({ tone, shape = SHAPES[0], dashes }, x, y) {
  return svg(`svg.${tone}`, { x, y }, svg("path.marker", { d: shape, transform: dashes && "scale(0.6)" }));
}

/** The stretches of a series that stay in one lane, or on the scale. No line joins two of them. */
function stretchesOf({ values }) {
  const stretches = [];
  for (const [position, value] of [...values].sort(([a], [b]) => a - b)) {
    if (stretches.at(-1)?.lane !== laneOf(value)) stretches.push({ lane: laneOf(value), points: [] });
    stretches.at(-1).points.push([position, value]);
  }
  return stretches;
}

function seriesLine(series, share, scale, across) {
  const stretched = { viewBox: `0 0 100 ${scale.bottom}`, height: scale.bottom, preserveAspectRatio: "none" };
  // Markers are staggered, so that a line which another covers still shows.
  const marked = Math.floor(share * POINTS_PER_MARKER);
  return stretchesOf(series).map(({ lane, points }) => {
    const places = points.map(([position, value]) => [across(position), scale.y(value, share)]);
    const hasMarker = (_, at) => (
      series.dashes ? places.length === 1 : places.length <= marked ? !at : at % POINTS_PER_MARKER === marked
    );
    return svg(`g.${series.tone}`, { "data-lane": lane },
      svg("svg", stretched, svg("polyline", { points: places.join(" "), "stroke-dasharray": series.dashes })),
      places.filter(hasMarker).map(([x, y]) => marker(series, `${x}%`, y)));
  });
}

/** One backend's notable nodes. The worst are drawn last, and a fault has a line through the plot. */
function notableStrip(run, y, across) {
  const marks = run.notable.toReversed().map(({ role, position }) => {
    const x = `${across(position)}%`;
    return [
      ROLES[role].isFault && svg("line.fault", { x1: x, x2: x, y2: y - STRIP_HEIGHT / 2 }),
      svg(`text.badge.role-${role}`, { x, y, dy: "0.35em", "text-anchor": "middle" }, ROLES[role].glyph),
    ];
  });
  return [marker(backendSeries(run), -16, y), marks];
}

function plotLegend(allSeries, runs) {
  const entries = allSeries.map((series) => h("span",
    svg(`svg.${series.tone}`, { width: 30, height: 12, "aria-hidden": "true" },
      series.values.size && svg("polyline", { points: "0,6 30,6", "stroke-dasharray": series.dashes }),
      series.shape && marker(series, 15, 6)),
    series.label, !series.values.size && " (no finite values)"));
  const roles = Object.keys(ROLES).filter((role) => runs.some((run) => run.notable.some((each) => each.role === role)));
  return h("p.legend", entries, roles.map(roleBadge));
}

/** The nodes that the plot knows, in order. */
function stopsOf(runs) {
  const points = runs.flatMap((run) => [
    ...run.depth,
    ...run.notable.map(({ position, names, ops }) => ({ position, node: names.at(-1), op: ops.at(-1) })),
  ]);
  return [...groupBy(points, (point) => point.position).values()].map(([first]) => first)
    .sort((a, b) => a.position - b.position);
}

function describeStop({ position, node, op }, allSeries, runs) {
  const figures = allSeries.filter(({ values }) => values.has(position)).map(({ label, values, missing }) => (
    `${label}: ${values.get(position) === null ? missing : formatError(values.get(position))}`
  ));
  const roles = runs.flatMap(({ label, notable }) => notable.filter((each) => each.position === position).map(
    ({ role }) => `${label}: ${ROLES[role].words}`,
  ));
  return [
    h("b", `Node ${number(position)}, ${op} `), h("code", node),
    h("div", [...roles, ...figures].join(" · ")),
  ];
}

/** Calls `show` with the stop that the pointer is nearest to, or that the keys have reached. */
function followReader(plot, stops, across, show) {
  let current = 0;
  const go = (at) => {
    current = Math.max(0, Math.min(stops.length - 1, at));
    show(stops[current]);
  };
  const point = (event) => {
    const { left, width } = plot.firstChild.getBoundingClientRect();
    const distances = stops.map((stop) => Math.abs(left + (across(stop.position) * width) / 100 - event.clientX));
    go(distances.indexOf(Math.min(...distances)));
  };
  plot.addEventListener("pointermove", point);
  plot.addEventListener("pointerdown", point);
  plot.addEventListener("focus", () => go(current));
  plot.addEventListener("keydown", (event) => {
    const next = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: stops.length }[event.key];
    if (next === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    go(next);
  });
}

/** Null if no backend has any point. */
function depthPlot(runs) {
  if (!runs.some((run) => run.depth.length)) return null;
  const allSeries = [...runs.map(backendSeries), ...roundingSeries(runs)];
  const stops = stopsOf(runs);
  const nodes = Math.max(stops.at(-1).position, ...runs.map((run) => run.nodes));
  const across = (position) => (nodes > 1 ? (100 * (position - 1)) / (nodes - 1) : 50);
  const scale = verticalScale(allSeries.flatMap(({ values }) => [...values.values()]));
  const strips = runs.filter((run) => run.notable.length);
  const base = scale.bottom + (strips.length && LANE_GAP / 2 + strips.length * STRIP_HEIGHT);
  const cursor = svg("line.cursor", { y2: scale.bottom + LANE_GAP / 2, display: "none" });
  const drawing = svg("svg", { width: "100%", height: base + AXIS_HEIGHT, "aria-hidden": "true" },
    axes(scale, across, nodes, base),
    strips.map((run, at) => notableStrip(run, base - (strips.length - at - 0.5) * STRIP_HEIGHT, across)),
    allSeries.map((series, at) => seriesLine(series, (at + 0.5) / allSeries.length, scale, across)),
    cursor);
  const label = "Plot of the error at each node. The left and right arrow keys move through the nodes.";
  const plot = h("div.plot", { tabindex: 0, role: "group", "aria-label": label }, drawing);
  const readout = h("div.readout", { "aria-live": "polite" },
    h("small", "Point at the plot, or focus it and use the arrow keys, to read a node."));
  followReader(plot, stops, across, (stop) => {
    cursor.removeAttribute("display");
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, `${across(stop.position)}%`);
    fill(readout, describeStop(stop, allSeries, runs));
  });
  const caption = present([
    "The scale is logarithmic, and lines join a sample of the nodes.",
    scale.lanes.has("none") && "In the lane “none”, a backend gave no finite value or rounding has no bound.",
    strips.length && "Each row of marks above the axis holds the nodes that matter on one backend.",
  ]);
  return h("figure.depth.panel.padded", plotLegend(allSeries, runs), plot, readout, h("figcaption", caption.join(" ")));
}
