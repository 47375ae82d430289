// One operator: support and accuracy for each dtype, then its failures.

const formatUlp = (ulp) => (ulp >= 1e6 ? ulp.toExponential(1) : number(ulp));

function accuracyCell(cases, column) {
  const rows = cases.map((item) => rowAt(item, column)).filter((row) => row >= 0);
  const measured = rows.filter((row) => rowUlp[row] !== null).sort((a, b) => rowUlp[a] - rowUlp[b]);
  if (!measured.length) return h("td.muted", "–");
  const worst = measured.at(-1);
  const median = measured[measured.length >> 1];
  // A wrong NaN or shape has no size in ULPs, and must not hide behind the passes' small figure.
  const failed = rows.some((row) => rowVerdict[row].status === "fail");
  const title = `Worst of ${countOf(measured.length, "case")}${failed ? "; some cases fail" : ""}`;
  return h("td", h(`a.cell.${failed ? "broken" : "none"}`, { href: linkToResult(worst), title },
    h("span.mark", failed && "✕ ", formatUlp(rowUlp[worst])),
    h("span.score", `med ${formatUlp(rowUlp[median])}`)));
}

function accuracyTable({ cases, columns }) {
  const isMeasured = (item) => rowsOf(item).some((row) => rowUlp[row] !== null);
  const groups = sortedGroups(cases, "dtype").filter(([, items]) => items.some(isMeasured));
  if (!groups.length) return null;
  const rows = groups.map(([dtype, items]) => h("tr",
    h("th", { scope: "row" }, dtype), columns.map((column) => accuracyCell(items, column))));
  return h("div", { id: "accuracy" },
    h("h3", "Accuracy in ULPs ", h("small", "the worst element of any case, and the median over cases")),
    backendTable("dtype", columns, h("tbody", rows)));
}

function operatorView(selection) {
  return [
    h("h2.operator",
      h("a", { href: linkTo({ op: "" }) }, "All operators"), " / ", h("b", selection.state.op)),
    h("div", { id: "support" }, supportTable(selection, "dtype", "dtype")),
    legend(),
    accuracyTable(selection),
    failuresView(selection),
  ];
}

function operatorsView(selection) {
  if (selection.state.op) return operatorView(selection);
  return [legend(), supportTable(selection, "op", "Operator")];
}
