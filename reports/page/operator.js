// One operator or family of graphs: support and accuracy for each dtype, then its failures.

const formatUlp = (ulp) => (ulp >= 1e6 ? ulp.toExponential(1) : number(ulp));
const formatError = (error) => (error ? error.toExponential(1) : "0");

// A stored run may hold only ULPs.
const ACCURACY = rowError.some((error) => error !== null)
  ? { of: rowError, format: formatError, title: "Relative L2 error ", worst: "the worst case" }
  : { of: rowUlp, format: formatUlp, title: "Accuracy in ULPs ", worst: "the worst element of any case" };

function accuracyCell(cases, column) {
  const { of: errors, format } = ACCURACY;
  const rows = cases.map((item) => rowAt(item, column)).filter((row) => row >= 0);
  const measured = rows.filter(isMeasured).sort((a, b) => errors[a] - errors[b]);
  if (!measured.length) return h("td.muted", "–");
  const worst = measured.at(-1);
  const median = measured[measured.length >> 1];
  // A wrong NaN or shape has no size, and must not hide behind the passes' small figure.
  const failed = rows.some((row) => rowVerdict[row].status === "fail");
  const title = `Worst of ${countOf(measured.length, "case")}${failed ? "; some cases fail" : ""}`;
  return h("td", h(`a.cell.${failed ? "broken" : "none"}`, { href: linkToResult(worst), title },
    h("span.mark", failed && "✕ ", format(errors[worst])),
    h("span.score", `med ${format(errors[median])}`)));
}

const isMeasured = (row) => ACCURACY.of[row] !== null && rowVerdict[row].status !== "skip";

function accuracyTable({ cases, columns }) {
  const hasFigure = (item) => rowsOf(item).some(isMeasured);
  const groups = sortedGroups(cases, "dtype").filter(([, items]) => items.some(hasFigure));
  if (!groups.length) return null;
  const rows = groups.map(([dtype, items]) => h("tr",
    h("th", { scope: "row" }, dtype), columns.map((column) => accuracyCell(items, column))));
  return h("div", { id: "accuracy" },
    h("h3", ACCURACY.title, h("small", `${ACCURACY.worst}, and the median over cases`)),
    backendTable("dtype", columns, h("tbody", rows)));
}

const withoutGraphs = (selection) => ({ ...selection, cases: selection.cases.filter((item) => !isGraph(item)) });

function graphsTable(selection, title) {
  const cases = selection.cases.filter((item) => isGraph(item) && !isModel(item));
  return cases.length && h("div", { id: "graphs" },
    h("h3", title), supportTable({ ...selection, cases }, "family", "Family"));
}

function subjectView(name, counted, ...rest) {
  return [
    h("h2.operator", h("a", { href: linkTo({ op: "", family: "" }) }, "All operators"), " / ", h("b", name)),
    h("div", { id: "support" }, supportTable(counted, "dtype", "dtype")),
    legend(),
    accuracyTable(counted),
    rest,
  ];
}

function operatorsView(selection) {
  const { op, family } = selection.state;
  if (family && family !== NO_GRAPHS) {
    return subjectView(op ? `${family} with ${op}` : family, selection, failuresView(selection));
  }
  const alone = withoutGraphs(selection);
  if (op) return subjectView(op, alone, graphsTable(selection, `Graphs with ${op}`), failuresView(selection));
  if (selection.cases.every(isModel)) return h("p.empty", "Only whole models were run here.");
  return [scoreTable(selection), legend(), supportTable(alone, "op", "Operator"), graphsTable(selection, "Graphs")];
}
