// The first screen: each backend's score, and the operator-by-backend matrix.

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
const percent = (part, whole) => (whole ? `${(Math.floor((part * 1000) / whole) / 10).toFixed(1)}%` : "–");

function scoreRow(column, result, statuses) {
  const { label, name, version, device, options } = backends[column];
  const settings = Object.entries(options).filter(
    ([key]) => key === "precision" || (key !== "label" && !label.includes(`${key}=`)),
  ).map(([key, value]) => h(key === "precision" ? "code.chip.loud" : "code.chip", `${key}=${value}`));
  const counts = statuses.map((status) => {
    const count = result.counts[status];
    if (!count) return h("td.zero", "0");
    const view = FAILING.includes(status) ? "failures" : "cases";
    const href = status !== NOT_RUN && linkTo({ view, backend: label, status });
    return h("td", h(`a.${statusClass(status)}`, { href }, number(count)));
  });
  const setup = present([!label.startsWith(name) && name, version, device]).join(" · ");
  return h("tr",
    h("th", { scope: "row" }, h("div.setup", h("b", label), setup, settings)),
    h("td.share", statusBar(result)),
    h("td", h("strong", percent(result.counts.pass, result.total))),
    counts);
}

function scoreTable({ cases, columns, narrowed }) {
  const total = narrowed ? cases.length : header.cases + triedAlone;
  const scores = columns.map((column) => score(cases, column, total));
  const statuses = scores.some((each) => each.counts[NOT_RUN]) ? [...STATUSES, NOT_RUN] : STATUSES;
  const scope = narrowed ? `The ${countOf(total, "matching case")}` : `All ${countOf(total, "case")}`;
  const heads = ["Backend", scope, "Passing", ...statuses.map((status) => badge(status))];
  return h("div.panel.scroll", h("table.scores",
    h("thead", h("tr", heads.map((text) => h("th", { scope: "col" }, text)))),
    h("tbody", columns.map((column, position) => scoreRow(column, scores[position], statuses)))));
}

function supportLevel({ counts, failed, total }) {
  if (failed) return ["broken", "✕"];
  if (counts.pass === total) return ["full", "✓"];
  return counts.pass ? ["partial", "◐"] : ["none", counts.unsupported ? "–" : "○"];
}

const notTriedCell = () => h("td.muted", "not tried");

function supportCell(cases, column, filter, roomy) {
  const result = score(cases, column);
  const { counts, routes, failed, total } = result;
  if (!total) return notTriedCell();
  const [level, mark] = supportLevel(result);
  const passes = occurring(routes).length ? `; passes by route: ${inWords(routes)}` : "";
  const title = `${backends[column].label}: ${inWords(counts)}${passes}`;
  const view = failed ? "failures" : "cases";
  const href = linkTo({ ...filter, view, backend: backends[column].label });
  const route = routes.composed ? ".composed" : "";
  return h("td", h(`a.cell.${level}${route}`, { href, title, "aria-label": title },
    h("span.mark", failed ? `${mark}\u2009${number(failed)}` : mark),
    routes.composed ? h("span.route", "◇") : routes.unknown && h("span.route", "?"),
    h("span.score", `${number(counts.pass)}/${number(total)}`),
    roomy && statusBar(result)));
}

/** A table with a sticky column for each backend. */
function backendTable(corner, columns, body) {
  const heads = columns.map((column) => {
    const { label, version, options } = backends[column];
    const precision = options.precision ? ` · ${options.precision}` : "";
    const breakable = label.split(/(?<=[:,=])/).map((part) => [part, h("wbr")]);
    return h("th", { scope: "col" }, breakable, h("small", version + precision));
  });
  const head = h("thead", h("tr", h("th", { scope: "col" }, corner), heads));
  const density = columns.length <= ROOMY_COLUMNS ? ".roomy" : columns.length > 8 ? ".dense" : "";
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
  const roomy = selection.columns.length <= ROOMY_COLUMNS;
  // A cell leads to the cases that it counts, and an operator's filter would add its graphs.
  const scope = hasGraphs && !selection.cases.some(isGraph) ? { family: NO_GRAPHS } : {};
  const drawRow = ([name, cases]) => h("tr",
    h("th", { scope: "row" }, h("a", { href: linkTo({ [key]: name }) }, name)),
    selection.columns.map((column) => supportCell(cases, column, { ...scope, [key]: name }, roomy)));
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
