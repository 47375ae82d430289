// The first screen: a card for each backend, and the operator-by-backend matrix.

const ROOMY_COLUMNS = 3; // up to here, cells are wide enough for a bar of their own

const occurring = (counts) => Object.entries(counts).filter(([, count]) => count);
const inWords = (counts) => occurring(counts).map(([name, count]) => `${number(count)} ${name}`).join(", ");

function statusBar({ counts }) {
  const parts = occurring(counts).map(
    ([status, count]) => h(`span.${statusClass(status)}`, { style: `flex-grow:${count}` }),
  );
  return h("span.bar", { role: "img", "aria-label": inWords(counts) }, parts);
}

// Rounded down, so that only a clean sweep reads 100%.
const percent = (part, whole) => (whole ? `${Math.floor((part * 1000) / whole) / 10}%` : "–");

function backendCard(selection, column) {
  const { label, name, version, device, options } = backends[column];
  const result = score(selection.cases, column, selection.narrowed ? undefined : header.cases);
  const settings = Object.entries(options).filter(([key]) => key !== "label").map(
    ([key, value]) => h(key === "precision" ? "code.chip.loud" : "code.chip", `${key}=${value}`),
  );
  const counts = occurring(result.counts).map(([status, count]) => {
    const text = badge(status, `${number(count)} ${status}`);
    if (status === NOT_RUN) return text;
    const view = FAILING.includes(status) ? "failures" : "cases";
    return h("a", { href: linkTo({ view, backend: label, status }) }, text);
  });
  const share = { title: `${number(result.counts.pass)} of ${number(result.total)} cases pass` };
  return h("article.card",
    h("div.card-head", h("h2", label), h("strong", share, percent(result.counts.pass, result.total))),
    h("p.setup", [label !== name && name, version, device].filter(Boolean).join(" · "), settings),
    statusBar(result),
    h("p.counts", counts, selection.narrowed && h("small", `of ${number(result.total)} matching`)));
}

/** Up to eight cards share a row; more are spread evenly over several. */
function backendCards(selection) {
  const count = selection.columns.length;
  const across = Math.ceil(count / Math.ceil(count / 8));
  const cards = selection.columns.map((column) => backendCard(selection, column));
  return h("div.cards", { style: `--across:${across}` }, cards);
}

function supportLevel({ counts, failed, total }) {
  if (failed) return ["broken", "✕"];
  if (counts.pass === total) return ["full", "✓"];
  return counts.pass ? ["partial", "◐"] : ["none", counts.unsupported ? "–" : "○"];
}

function supportCell(cases, column, filter, roomy) {
  const result = score(cases, column);
  const { counts, routes, failed, total } = result;
  const [level, mark] = supportLevel(result);
  const passes = counts.pass ? `; passes by route: ${inWords(routes)}` : "";
  const title = `${backends[column].label}: ${inWords(counts)}${passes}`;
  const view = failed ? "failures" : "cases";
  const href = linkTo({ ...filter, view, backend: backends[column].label });
  const route = routes.composed ? ".composed" : "";
  return h("td", h(`a.cell.${level}${route}`, { href, title, "aria-label": title },
    h("span.mark", failed ? `${mark} ${number(failed)}` : mark),
    routes.composed ? h("span.route", "◇") : routes.unknown && h("span.route", "?"),
    h("span.score", `${number(counts.pass)}/${number(total)}`),
    roomy && statusBar(result)));
}

/** A table with a sticky column for each backend. */
function backendTable(corner, columns, body) {
  const heads = columns.map((column) => {
    const { label, version, options } = backends[column];
    const precision = options.precision ? ` · ${options.precision}` : "";
    return h("th", { scope: "col" }, label, h("small", version + precision));
  });
  const head = h("thead", h("tr", h("th", { scope: "col" }, corner), heads));
  const table = h(columns.length <= ROOMY_COLUMNS ? "table.matrix.roomy" : "table.matrix",
    { style: `--columns:${columns.length}` }, head, body);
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

/** Support for each value of `key`, which is "op" or "dtype". */
function supportTable(selection, key, corner) {
  const roomy = selection.columns.length <= ROOMY_COLUMNS;
  const drawRow = ([name, cases]) => h("tr",
    h("th", { scope: "row" }, h("a", { href: linkTo({ [key]: name }) }, name)),
    selection.columns.map((column) => supportCell(cases, column, { [key]: name }, roomy)));
  const body = drawGradually(h("tbody"), sortedGroups(selection.cases, key), drawRow);
  return backendTable(corner, selection.columns, body);
}

function legend() {
  const entry = (classes, mark, text) => h("span", h(`span.cell.${classes}`, h("span.mark", mark)), text);
  return h("p.legend",
    h("span", "Cells show passes/cases."),
    entry("full", "✓", "all pass"),
    entry("broken", "✕", "some fail"),
    entry("partial", "◐", "some pass, the rest not judged"),
    entry("none", "–", "unsupported"),
    entry("none", "○", "skipped or not run"),
    entry("full.composed", "◇", "composed of several operators"),
    entry("full", "?", "route unknown"));
}
