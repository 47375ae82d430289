// Tables with a column for each backend, and a row for each operator, family or dtype.

const ROOMY_COLUMNS = 3; // up to here, cells are wide enough for a bar of their own
const CROWDED_COLUMNS = 11; // from here, names stand upright and cells have two lines
const STANDINGS = {
  passing: { look: "full", mark: "✓", words: "all pass" },
  failing: { look: "broken", mark: "✕", words: "some fail" },
  partial: { look: "partial", mark: "◐", words: "some pass, the rest are unsupported" },
  unsupported: { look: "none", mark: "–", words: "unsupported" },
  untested: { look: "untested", mark: "○", words: "most were not tested" },
};

const notTriedCell = () => h("td.muted", "not tried");

function supportCell({ state, columns }, cases, column, filter) {
  const result = score(cases, column);
  const { counts, routes, failed, tested, total } = result;
  if (!total) return notTriedCell();
  const { look, mark } = STANDINGS[standingOf(result)];
  const passes = occurring(routes).length ? `; passes by route: ${inWords(routes)}` : "";
  const title = `${backends[column].label}: ${inWords(counts)}${passes}`;
  const href = linkTo({ ...filter, ...towards(state, column), view: failed ? "failures" : "cases" });
  const route = routes.composed ? ".composed" : "";
  return h("td", h(`a.cell.${look}${route}`, { href, title, "aria-label": title },
    h("span.mark", failed ? `${mark}\u2009${number(failed)}` : mark),
    routes.composed ? h("span.route", "◇") : routes.unknown && h("span.route", "?"),
    tested && h("span.score", `${number(counts.pass)}/${number(tested)}`),
    columns.length <= ROOMY_COLUMNS && statusBar(result)));
}

/** A table with a sticky column for each backend. */
function backendTable(corner, columns, body) {
  const heads = columns.map((column) => {
    const { label, version, options } = backends[column];
    const precision = options.precision ? ` · ${options.precision}` : "";
    const breakable = label.split(/(?<=[:,=])/).map((part) => [part, h("wbr")]);
    return h("th", { scope: "col", title: label }, h("div", breakable, h("small", version + precision)));
  });
  const head = h("thead", h("tr", h("th", { scope: "col" }, corner), heads));
  const density = columns.length <= ROOMY_COLUMNS ? ".roomy" : columns.length >= CROWDED_COLUMNS ? ".dense" : "";
  const table = h(`table.matrix${density}`, { style: `--columns:${columns.length}` }, head, body);
  return h("div.frame", { onkeydown: moveWithArrows }, table);
}

function moveWithArrows(event) {
  const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
  const cell = event.target.closest("td, th");
  if (!step || !cell || event.altKey || event.metaKey) return;
  const row = cell.closest("table").rows[cell.parentElement.rowIndex + step[0]];
  const link = row?.cells[cell.cellIndex + step[1]]?.querySelector("a");
  if (link) {
    event.preventDefault();
    link.focus();
  }
}

const sortedGroups = (cases, key) => (
  [...groupBy(cases, (item) => caseFacets[item][key])].sort(([a], [b]) => byName(a, b))
);

/** Support for each value of `key`, which is "op", "family" or "dtype". */
function supportTable(selection, key, corner) {
  if (!selection.cases.length) return null;
  // A cell leads to the cases that it counts, and an operator's filter would add its graphs.
  const scope = hasGraphs && !selection.cases.some(isGraph) ? { family: NO_GRAPHS } : {};
  const drawRow = ([name, cases]) => h("tr",
    h("th", { scope: "row" }, h("a", { href: linkTo({ [key]: name }) }, name)),
    selection.columns.map((column) => supportCell(selection, cases, column, { ...scope, [key]: name })));
  const body = drawGradually(h("tbody"), sortedGroups(selection.cases, key), drawRow);
  return backendTable(corner, selection.columns, body);
}

function legend() {
  const entry = (classes, mark, text) => h("span", h(`span.cell.${classes}`, h("span.mark", mark)), text);
  return h("p.legend",
    h("span", "Cells show passes/tested cases."),
    Object.values(STANDINGS).map(({ look, mark, words }) => entry(look, mark, words)),
    entry("full.composed", "◇", "composed of several operators"),
    entry("full", "?", "route unknown"));
}
