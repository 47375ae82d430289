// Which cases and results the filters choose.

const OUTCOMES = { pass: "pass", unsupported: "unsupported", skip: "untested" };

/** "pass", "failure", "unsupported" or "untested"; a row of -1 stands for no result. */
const outcomeOf = (row) => (row < 0 ? "untested" : OUTCOMES[rowVerdict[row].status] ?? "failure");

function backendsDiffer(row, columns) {
  const outcomes = new Set(columns.map((column) => outcomeOf(rowAt(rowCase[row], column))));
  outcomes.delete("untested");
  return outcomes.size > 1;
}

const STATUS_FILTERS = new Map([
  ["failing", (row) => rowVerdict[row].failing],
  ...STATUSES.map((status) => [status, (row) => rowVerdict[row].status === status]),
  ["differing", backendsDiffer],
  ["composed", (row) => rowVerdict[row].route === "composed"],
  ["unjudged", (row) => rowUnjudged[row] > 0],
  ["changed", (row) => rowVerdict[row].changed],
  ["flaky", (row) => rowVerdict[row].flaky],
  ["incident", (row) => rowExtra.get(row)?.incident],
]);
const statusFilter = (name) => STATUS_FILTERS.get(name) ?? (() => !name);

let searched = null;

function wordsAbout(row) {
  const cause = causes[rowExtra.get(row)?.cause];
  return (cause ? `${wholeMessage(row)} ${cause.op} ${cause.symptom}` : wholeMessage(row)).toLowerCase();
}

/**
 * Every word must occur in the case's id or operators, or in the result's message or likely cause.
 * A word that names some case counts in the last two only as a whole word: "conv" is not "convert".
 */
function textFilter(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  if (!words.length) return () => true;
  searched ??= {
    names: caseIds.map((id, item) => [id, caseFacets[item].family, ...caseFacets[item].ops].join(" ").toLowerCase()),
    texts: rowCase.map((_, row) => wordsAbout(row)),
  };
  const { names, texts } = searched;
  const tests = words.map((word) => {
    const literal = word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    const isName = names.some((name) => name.includes(word));
    const pattern = new RegExp(isName ? `(?<![a-z])${literal}(?![a-z])` : literal);
    return (row) => names[rowCase[row]].includes(word) || pattern.test(texts[row]);
  });
  return (row) => tests.every((test) => test(row));
}

const columnsCalled = (labels) => backends.map((_, column) => column).filter(
  (column) => !labels.length || labels.includes(backends[column].label),
);
const asksOfResults = (state) => Boolean(state.status || state.severity || state.q);

function matching(state, columns) {
  const wanted = new Set(facets.filter((facet) => (
    (!state.op || facet.ops.includes(state.op))
    && (!state.family || (facet.family || NO_GRAPHS) === state.family)
    && (!state.dtype || facet.dtype === state.dtype)
    && (!state.suite || facet.suite === state.suite)
    && (!state.tag || facet.tags.includes(state.tag))
  )));
  const hasStatus = statusFilter(state.status);
  const hasSeverity = (row) => !state.severity || rowVerdict[row].severity === state.severity;
  const hasText = textFilter(state.q);
  const cases = [];
  const rows = [];
  for (const item of casesInOrder) {
    if (!wanted.has(caseFacets[item])) continue;
    const before = rows.length;
    for (const column of columns) {
      const row = rowAt(item, column);
      if (row >= 0 && hasStatus(row, columns) && hasSeverity(row) && hasText(row)) rows.push(row);
    }
    if (rows.length > before || !asksOfResults(state)) cases.push(item);
  }
  return { columns, cases, rows };
}

/** Of the cases already chosen, the results on the backend `only` and with the status `having`. */
function closerLook(chosen, { only, having }) {
  const columns = only ? columnsCalled([only]) : chosen.columns;
  const hasStatus = statusFilter(having);
  const rows = chosen.cases.flatMap((item) => columns.map((column) => rowAt(item, column)))
    .filter((row) => row >= 0 && hasStatus(row, columns));
  return { columns, rows, cases: having ? distinct(rows.map((row) => rowCase[row])) : chosen.cases };
}

/**
 * The results that match the filters, and their cases. Scores count every result of those cases,
 * so no filter can make a backend look better on them than it is.
 */
function select(state) {
  const chosen = matching(state, columnsCalled(state.backend));
  const shown = state.only || state.having ? closerLook(chosen, state) : chosen;
  const narrowed = FILTERS.some((key) => key !== "backend" && state[key]) || Boolean(state.having);
  return { ...shown, state, narrowed, filtered: narrowed || state.backend.length > 0 || Boolean(state.only) };
}

/**
 * The changes of address that lead to what a figure counts for one backend. Where the cases were
 * chosen by their results, filtering by that backend or status would choose others.
 */
function towards(state, column, status = "") {
  const { label } = backends[column];
  if (asksOfResults(state) || state.having) return { only: label, having: status || state.having };
  return { backend: label, status };
}
