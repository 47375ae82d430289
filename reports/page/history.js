// Several runs of one backend: how its counts moved, and in which run each failure came or went.

const TREND_HEIGHT = 64;
const TREND_MARGIN = 18;
const MOST_LABELLED = 8; // points of one plot
const TRENDS = [
  ["fail", "Failures", (result) => result.failed],
  ["pass", "Passes", (result) => result.counts.pass],
  ["unsupported", "Unsupported", (result) => result.counts.unsupported],
  ["skip", "Untested", (result) => result.untested],
];
const EVENTS = {
  broke: "came: passed before, now failing",
  exposed: "came: unsupported before, now failing",
  arrived: "came: failing when first tested",
  fixed: "went: now passing",
  refused: "went: now unsupported",
  lost: "passed before, now unsupported",
};

const series = Object.entries(index.series).map(([label, names]) => ({ label, columns: columnsCalled(names) }))
  .filter(({ columns }) => columns.length);
const runName = (column) => backends[column].label.split(" @ ").at(-1);

function eventOf(before, now) {
  if (now === "failure") return { "": "arrived", pass: "broke", unsupported: "exposed" }[before] ?? "";
  if (before === "failure") return now === "pass" ? "fixed" : "refused";
  return before === "pass" && now === "unsupported" ? "lost" : "";
}

/** By column, the rows of each event. A run that didn't test a case neither brings nor ends its failure. */
function eventsOf(cases, columns) {
  const events = new Map(columns.map((column) => [column, []]));
  for (const item of cases) {
    let before = "";
    for (const column of columns) {
      const row = rowAt(item, column);
      const now = outcomeOf(row);
      if (now === "untested") continue;
      const event = eventOf(before, now);
      if (event) events.get(column).push({ event, row });
      before = now;
    }
  }
  return events;
}

/** Each count has a scale of its own, or ten failures would vanish beside thousands of passes. */
function trendPlot([status, title, pick], columns, scores) {
  const counts = scores.map(pick);
  const [low, high] = [Math.min(...counts), Math.max(...counts)];
  const across = (at) => (counts.length > 1 ? (100 * at) / (counts.length - 1) : 50);
  const down = (count) => TREND_MARGIN + TREND_HEIGHT * (high > low ? (high - count) / (high - low) : 0.5);
  const height = TREND_HEIGHT + 2 * TREND_MARGIN;
  const extremes = [counts.lastIndexOf(low), counts.lastIndexOf(high)];
  const points = counts.map((count, at) => {
    const [x, y] = [`${across(at)}%`, down(count)];
    return [
      svg("circle", { cx: x, cy: y, r: 3.5 }, svg("title", `${runName(columns[at])}: ${number(count)}`)),
      (counts.length <= MOST_LABELLED || extremes.includes(at)) && svg("text", { x, y: y - 7 }, number(count)),
    ];
  });
  const line = svg("polyline", { points: counts.map((count, at) => [across(at), down(count)]).join(" ") });
  const label = `${title}: ${counts.map(number).join(", ")}`;
  return h(`figure.trend.panel.padded.${statusClass(status)}`,
    h("h4", glyph(status), title),
    svg("svg", { width: "100%", height, role: "img", "aria-label": label },
      svg("svg", { viewBox: `0 0 100 ${height}`, preserveAspectRatio: "none" }, line), points),
    h("figcaption", h("span", runName(columns[0])), h("span", runName(columns.at(-1)))));
}

function runEvents(column, result, events, state) {
  const byEvent = groupBy(events, ({ event }) => event);
  const folds = Object.entries(EVENTS).filter(([event]) => byEvent.has(event)).map(([event, title]) => resultFold(
    { name: `${event}-${column}`, title, rows: byEvent.get(event).map(({ row }) => row) }, state,
  ));
  const facts = present([runName(column) !== backends[column].version && backends[column].version, index.started[column], inWords(result.counts)]);
  return h("section.panel.run",
    h("div.panel-head", h("h4", runName(column)), h("small", facts.join(" · "))),
    folds.length ? folds : h("p.muted", "No failure came or went."));
}

function seriesSection(label, columns, selection) {
  const scores = columns.map((column) => scoreOf(selection, column));
  const events = eventsOf(selection.cases, columns);
  return h("article.series",
    h("h2.operator", h("b", label), " ", countOf(columns.length, "run")),
    h("div.cards", TRENDS.map((trend) => trendPlot(trend, columns, scores))),
    h("p.legend", "Each plot spans only its own least and greatest count."),
    h("h3", "What came and went, from the newest run back"),
    columns.map((column, at) => runEvents(column, scores[at], events.get(column), selection.state)).reverse());
}

function historyView(selection) {
  return series.map(({ label, columns }) => {
    const shown = columns.filter((column) => selection.columns.includes(column));
    return shown.length && seriesSection(label, shown, selection);
  });
}
