// Lists of results: failures by likely cause, and every case.

const NAMES_SHOWN = 4;
const FIRST_IN_A_FOLD = 20;

function some(names) {
  const rest = names.length - NAMES_SHOWN;
  return names.slice(0, NAMES_SHOWN).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}

function resultLine(row, ...notes) {
  const verdict = rowVerdict[row];
  return h("a.result", { href: linkToResult(row) },
    badge(verdict.status, verdict.text),
    h("code", caseIds[rowCase[row]]),
    notes,
    verdict.flaky && h("span.chip.loud", "flaky"),
    verdict.afterEarlierWork && h("span.chip.loud", "depends on earlier work"),
    h("span.message", withWholeNumbers(rowExtra.get(row)?.incident ?? rowMessage[row])));
}

const backendChip = (row) => h("span.chip", backends[rowBackend[row]].label);

function severityChip(row) {
  const { severity } = rowVerdict[row];
  return severity && h("span.chip.severity", { title: index.severities[severity] }, severity);
}

const subjectsOf = (rows) => distinct(rows.map((row) => facetOf(row).op || facetOf(row).family)).sort(byName);
const isLinked = (row, state) => (
  caseIds[rowCase[row]] === state.case && ["", backends[rowBackend[row]].label].includes(state.on)
);
const isUnfolded = (name, rows, state) => state.open.includes(name) || rows.some((row) => isLinked(row, state));

/** Results under a summary. The address keeps it unfolded, by its `name` or by naming one of them. */
function fold({ name, summary, rows, draw, startsOpen }, state) {
  const entry = h("details.cause", h("summary", summary));
  const first = Math.max(FIRST_IN_A_FOLD, rows.findIndex((row) => isLinked(row, state)) + 1);
  const drawRows = () => {
    if (entry.open && entry.children.length === 1) entry.append(...pagedList(rows, draw, { first, name }));
  };
  entry.open = startsOpen || isUnfolded(name, rows, state);
  drawRows();
  entry.addEventListener("toggle", () => {
    drawRows();
    if (entry.isConnected) noteUnfolded(name, entry.open);
  });
  return entry;
}

function resultFold({ name, title, rows, startsOpen }, state) {
  const summary = [h("strong.count", number(rows.length)), h("span.what", h("b", title), h("small", some(subjectsOf(rows))))];
  return fold({ name, summary, rows, draw: (row) => resultLine(row), startsOpen }, state);
}

const causeOf = (row) => causes[rowExtra.get(row).cause];

/** `rows` start with the most severe. */
function causeSummary(rows) {
  const cause = causeOf(rows[0]);
  const ops = cause.op ? [cause.op] : subjectsOf(rows);
  const dtypes = distinct(rows.map((row) => facetOf(row).dtype)).sort(byName);
  const attrs = Object.entries(cause.attrs).map(([name, value]) => `${name}=${value}`);
  const changed = rows.filter((row) => rowVerdict[row].changed).length;
  const expected = rows.every((row) => rowVerdict[row].change === "expected");
  const disputed = rows.filter((row) => agreeingAgainstGolden(rowCase[row])).length;
  return [
    h("strong.count", number(rows.length)),
    badge(cause.status),
    h("span.what",
      h("span.symptom", h("b", some(ops)), " ", cause.status === "fail" ? cause.symptom : rowMessage[rows[0]]),
      h("small", some(dtypes), attrs.length && ` · all with ${some(attrs)}`)),
    changed && h("span.chip.loud", `${number(changed)} changed`),
    expected && h("span.chip", "in the baseline"),
    disputed && h("span.chip.loud", `runtimes agree against ${countOf(disputed, "golden")}`),
    severityChip(rows[0]),
    backendChip(rows[0]),
  ];
}

/** The cells above count every result of the matching cases, so some of them may be red all the same. */
function noFailures({ cases, columns }) {
  const others = columns.reduce((sum, column) => sum + score(cases, column).failed, 0);
  if (!others) return h("p.empty", "Nothing fails here.");
  return h("p.empty", "No matching result is a failure, but the same cases have ",
    h("a", { href: linkTo({ view: "failures", having: "failing" }) }, countOf(others, "failure")), " among their other results.");
}

function failuresView(selection) {
  const { state } = selection;
  const failures = selection.rows.filter((row) => rowVerdict[row].failing);
  if (!failures.length) return noFailures(selection);
  const bySeverity = (a, b) => rowVerdict[a].rank - rowVerdict[b].rank;
  failures.sort(bySeverity);
  const hasChange = (rows) => rows.some((row) => rowVerdict[row].changed);
  const groups = [...groupBy(failures, causeOf).values()];
  groups.sort((a, b) => hasChange(b) - hasChange(a) || bySeverity(a[0], b[0]) || b.length - a.length);
  const drawCause = (rows) => fold({
    name: causeOf(rows[0]).name,
    summary: causeSummary(rows),
    rows,
    draw: (row) => resultLine(row, severityChip(row)),
    startsOpen: groups.length === 1,
  }, state);
  const lastUnfolded = groups.findLastIndex((rows) => isUnfolded(causeOf(rows[0]).name, rows, state));
  const list = h("div.panel");
  const more = paged(list, groups, drawCause, { first: Math.max(PAGE_SIZE, lastUnfolded + 1), name: "causes" });
  const counts = `${countOf(failures.length, "failure")}, from ${countOf(groups.length, "likely cause")}`;
  return [h("h3", counts), list, more];
}

function verdictCell(item, column, columns) {
  const row = rowAt(item, column);
  const isCrowded = columns.length >= CROWDED_COLUMNS;
  if (row < 0 && isTriedAlone(item)) return notTriedCell();
  if (row < 0) return h("td", { title: NOT_RUN }, badge(NOT_RUN, !isCrowded && NOT_RUN));
  const { status, text, route } = rowVerdict[row];
  const composed = status === "pass" && route === "composed" && !isGraph(item);
  const link = { href: linkToResult(row), title: present([text, rowMessage[row]]).join(": "), "aria-label": isCrowded && text };
  return h("td", h("a", link, badge(status, [!isCrowded && status, composed && " ◇"])),
    !isCrowded && status === "pass" && rowUnjudged[row] > 0 && h("small", ` ${number(rowUnjudged[row])} unjudged`),
    columns.length <= ROOMY_COLUMNS && rowMessage[row] && h("small.reason", withWholeNumbers(rowMessage[row])));
}

function casesView({ cases, columns }) {
  const body = h("tbody");
  const more = paged(body, cases, (item) => h("tr",
    h("th", { scope: "row" }, h("a", { href: linkTo({ case: caseIds[item] }) }, h("code", caseIds[item]))),
    columns.map((column) => verdictCell(item, column, columns))), { name: "cases" });
  const key = columns.length >= CROWDED_COLUMNS && h("p.legend", [...STATUSES, NOT_RUN].map((status) => badge(status)));
  return [key, h("div.cases", backendTable("Case", columns, body)), more];
}
