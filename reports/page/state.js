// What is on show lives in the URL's fragment, so every view can be linked to.

const FILTERS = ["q", "op", "family", "dtype", "suite", "tag", "status", "severity", "backend"];
const NO_FILTERS = Object.fromEntries(FILTERS.map((key) => [key, ""]));
const NO_GRAPHS = "no graphs"; // a choice of family

function readState() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  const keys = ["view", ...FILTERS, "case", "on"];
  return Object.fromEntries(keys.map((key) => [key, parameters.get(key) ?? ""]));
}

/** The address of this view with some changes; an open case closes unless it is named. */
function linkTo(changes) {
  const next = Object.entries({ ...readState(), case: "", on: "", ...changes });
  const query = new URLSearchParams(next.filter(([, value]) => value));
  return `#${query.toString().replaceAll("%2F", "/")}`;
}

function linkToResult(row) {
  return linkTo({ case: caseIds[rowCase[row]], on: backends[rowBackend[row]].label });
}

const STATUS_FILTERS = new Map([
  ["failing", (row) => rowVerdict[row].failing],
  ...STATUSES.map((status) => [status, (row) => rowVerdict[row].status === status]),
  ["composed", (row) => rowVerdict[row].route === "composed"],
  ["unjudged", (row) => rowUnjudged[row] > 0],
  ["changed", (row) => rowVerdict[row].changed],
  ["flaky", (row) => rowVerdict[row].flaky],
  ["incident", (row) => rowExtra.get(row)?.incident],
]);

let lowerCase = null;

/** Every word must occur in the case's id or operators, or in the result's message. */
function textFilter(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  if (!words.length) return () => true;
  lowerCase ??= {
    names: caseIds.map((id, item) => `${id} ${caseFacets[item].ops.join(" ")}`.toLowerCase()),
    messages: rowMessage.map((message) => message.toLowerCase()),
  };
  const { names, messages } = lowerCase;
  return (row) => words.every(
    (word) => names[rowCase[row]].includes(word) || messages[row].includes(word),
  );
}

/**
 * The results that match the filters, and their cases. Scores count every result of those cases,
 * so no filter can make a backend look better on them than it is.
 */
function select(state) {
  const columns = backends.map((_, column) => column).filter(
    (column) => !state.backend || backends[column].label === state.backend,
  );
  const wanted = new Set(facets.filter((facet) => (
    (!state.op || facet.ops.includes(state.op))
    && (!state.family || (facet.family || NO_GRAPHS) === state.family)
    && (!state.dtype || facet.dtype === state.dtype || facet.dtypes.includes(state.dtype))
    && (!state.suite || facet.suite === state.suite)
    && (!state.tag || facet.tags.includes(state.tag))
  )));
  const hasStatus = STATUS_FILTERS.get(state.status) ?? (() => !state.status);
  const hasSeverity = (row) => !state.severity || rowVerdict[row].severity === state.severity;
  const hasText = textFilter(state.q);
  const asksOfResults = Boolean(state.status || state.severity || state.q);
  const cases = [];
  const rows = [];
  for (const item of casesInOrder) {
    if (!wanted.has(caseFacets[item])) continue;
    const before = rows.length;
    for (const column of columns) {
      const row = rowAt(item, column);
      if (row >= 0 && hasStatus(row) && hasSeverity(row) && hasText(row)) rows.push(row);
    }
    if (rows.length > before || !asksOfResults) cases.push(item);
  }
  const filtered = FILTERS.some((key) => state[key]);
  const narrowed = FILTERS.some((key) => state[key] && key !== "backend");
  return { state, columns, cases, rows, filtered, narrowed };
}

/** How one backend did on some cases, out of `listed`. A model's nodes count only where they were tried. */
function score(cases, column, listed = cases.length) {
  const counts = Object.fromEntries(STATUSES.map((status) => [status, 0]));
  const routes = { native: 0, composed: 0, unknown: 0 };
  let recorded = 0;
  let total = listed;
  for (const item of cases) {
    const row = rowAt(item, column);
    if (row < 0 && isTriedAlone(item)) total--;
    if (row < 0) continue;
    const verdict = rowVerdict[row];
    recorded++;
    counts[verdict.status]++;
    if (verdict.status === "pass" && !isGraph(item)) routes[verdict.route]++;
  }
  counts[NOT_RUN] = total - recorded;
  const failed = FAILING.reduce((sum, status) => sum + counts[status], 0);
  return { counts, routes, failed, total };
}
