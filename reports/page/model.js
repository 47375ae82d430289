// A whole model: each backend's verdict, the error along the model, the nodes that matter, and support.

// The worst come first.
const ROLES = {
  wrong: { glyph: "✕", words: "gives wrong values", isFault: true },
  stops: { glyph: "!", words: "raises, crashes or hangs", isFault: true },
  lacking: { glyph: "–", words: "not supported" },
  excused: { glyph: "≈", words: "differs within a stated limit" },
  sensitive: { glyph: "~", words: "rounding grows here, nobody's fault" },
  unjudged: { glyph: "?", words: "not judged: the reference lacks it" },
};
const FOLDED_FROM = 3; // findings of one operator and role
const FINDINGS_SHOWN = 12;

const roleRank = ({ role }) => Object.keys(ROLES).indexOf(role);

function roleBadge(role) {
  const { glyph: mark, words } = ROLES[role];
  return h(`span.badge.role-${role}`, h("span.glyph", { "aria-hidden": "true" }, mark), words);
}

/** One backend's result for a model, with the fields of ModelFacts. */
function modelRun(row) {
  const { message, facts } = rowExtra.get(row).model;
  const column = rowBackend[row];
  const notable = (facts.notable ?? []).toSorted((a, b) => roleRank(a) - roleRank(b) || a.position - b.position);
  const defaults = { rounding: null, remarks: [], depth: [], operators: {} };
  return { ...defaults, ...facts, notable, row, column, message, label: backends[column].label };
}

const remarkList = (remarks) => remarks.length && h("ul.remarks", remarks.map((remark) => h("li", remark)));

function verdictLine({ row, column, label, message, precision, rounding }, remarks) {
  const { status, text } = rowVerdict[row];
  const figures = present([
    `Precision: ${precision}`,
    rowError[row] !== null && `relative L2 error ${formatError(rowError[row])}`,
    rounding !== null && `rounding alone ${formatError(rounding)}`,
  ]);
  return h("li.model-verdict",
    h("div", h("div.setup", h("a", { href: linkToResult(row) }, h("b", label)), backends[column].version), badge(status, text)),
    h("div", h("p", message), h("small", figures.join(" · ")), remarkList(remarks)));
}

/** A remark that several backends share is made once, below them all. */
function verdictsPanel(runs) {
  const remarks = distinct(runs.flatMap((run) => run.remarks));
  const makersOf = (remark) => runs.filter((run) => run.remarks.includes(remark)).map((run) => run.label);
  const isShared = (remark) => makersOf(remark).length > 1;
  const shared = remarks.filter(isShared).map(
    (remark) => (makersOf(remark).length === runs.length ? remark : `${makersOf(remark).join(", ")}: ${remark}`),
  );
  const lines = runs.map((run) => verdictLine(run, run.remarks.filter((remark) => !isShared(remark))));
  return [h("ul.rows.panel", lines), remarkList(shared)];
}

function findingLine({ role, position, names, ops, message, case: id, file }, label) {
  const nodes = names.map((name, at) => [at && ", ", h("b", ops[at]), " ", h("code", name)]);
  const link = id && [" · ", h("a", { href: linkTo({ case: id, on: label }) }, "result alone")];
  return h("div.finding", roleBadge(role), h("div",
    h("p", nodes), h("p", message),
    h("small", `${names.length > 1 ? "Ends at node" : "Node"} ${number(position)}`, link, file && [" · ", h("code", file)])));
}

/** Findings of the same operators and role, which open on request. */
function foldedFindings(alike, label) {
  const [{ role, ops, message }] = alike;
  const count = countOf(alike.length, ops.length > 1 ? "group" : "node");
  const others = distinct(alike.map((each) => each.message)).length - 1;
  const entry = h("details", h("summary.finding", roleBadge(role), h("div",
    h("b", `${count} of ${ops.join(" + ")}`),
    h("p", message, others && h("span.muted", ` and ${countOf(others, "other message")}`)),
    h("small", some(alike.map((each) => each.names.at(-1)))))));
  const drawAll = () => entry.append(...pagedList(alike, (each) => findingLine(each, label), { first: FINDINGS_SHOWN }));
  entry.addEventListener("toggle", drawAll, { once: true });
  return entry;
}

function findingsPanel({ label, notable }) {
  const groups = groupBy(notable, ({ role, ops }) => JSON.stringify([role, ops])).values();
  const entries = [...groups].flatMap((alike) => (alike.length < FOLDED_FROM ? alike.map((each) => [each]) : [alike]));
  const draw = (alike) => (alike.length > 1 ? foldedFindings(alike, label) : findingLine(alike[0], label));
  return h("div.panel.findings", h("h4", label), pagedList(entries, draw, { first: FINDINGS_SHOWN }));
}

/** A node that only ran within the model is known to be right only if the model is. */
function operatorLevel(counts, modelPasses) {
  const { pass = 0, ran = 0, unsupported = 0, skip = 0 } = counts;
  if (FAILING.some((status) => counts[status])) return ["broken", "✕"];
  if (unsupported || skip) return pass || ran ? ["partial", "◐"] : ["none", unsupported ? "–" : "○"];
  return modelPasses || (pass && !ran) ? ["full", "✓"] : ["none", "·"];
}

function operatorCell({ row, label, operators }, op) {
  if (!Object.hasOwn(operators, op)) return notTriedCell();
  const counts = operators[op];
  const [level, mark] = operatorLevel(counts, rowVerdict[row].status === "pass");
  const hasCases = triedAlone && STATUSES.some((status) => counts[status]);
  const href = hasCases && linkTo({ ...NO_FILTERS, view: "cases", op, suite: facetOf(row).suite, backend: label });
  return h("td", h(`${href ? "a" : "span"}.cell.${level}`, { href: href || null }, h("span.mark", mark), inWords(counts)));
}

function operatorsTable(runs) {
  const ops = distinct(runs.flatMap((run) => Object.keys(run.operators))).sort(byName);
  const rows = ops.map((op) => h("tr", h("th", { scope: "row" }, op), runs.map((run) => operatorCell(run, op))));
  return ops.length && [
    h("h3", "Support by operator"),
    h("p.legend", "Cells count nodes. A status is that of a node tried alone; “ran” is only within the whole "
      + "model, and gets ✓ if that passes; “folded” computes only shapes or constants."),
    backendTable("Operator", runs.map((run) => run.column), h("tbody", rows)),
  ];
}

function modelSection(runs) {
  const [{ file, nodes }] = runs;
  const plot = depthPlot(runs);
  const findings = runs.filter((run) => run.notable.length).map(findingsPanel);
  return h("article.model",
    h("h2.operator", h("b", file), " ", countOf(nodes, "node")),
    verdictsPanel(runs),
    plot && [h("h3", "Error along the model"), plot],
    findings.length && [h("h3", "Nodes that matter"), findings],
    operatorsTable(runs));
}

function modelView({ columns }) {
  const runsOf = (item) => rowsOf(item).filter((row) => columns.includes(rowBackend[row])).map(modelRun);
  const sections = models.map(runsOf).filter((runs) => runs.length).map(modelSection);
  return sections.length ? sections : h("p.empty", "This backend ran no model.");
}
