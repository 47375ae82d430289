// Failures by likely cause, changes from the baseline, and every case.

const NAMES_SHOWN = 4;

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
    h("span.message", rowExtra.get(row)?.incident ?? rowMessage[row]));
}

const backendChip = (row) => h("span.chip", backends[rowBackend[row]].label);

function severityChip(row) {
  const { severity } = rowVerdict[row];
  return severity && h("span.chip.severity", { title: index.severities[severity] }, severity);
}

/** `rows` start with the most severe. */
function causeEntry(rows) {
  const cause = causes[rowExtra.get(rows[0]).cause];
  const ops = distinct(rows.map((row) => cause.op || facetOf(row).op || facetOf(row).family)).sort(byName);
  const dtypes = distinct(rows.map((row) => facetOf(row).dtype)).sort(byName);
  const attrs = Object.entries(cause.attrs).map(([name, value]) => `${name}=${value}`);
  const changed = rows.filter((row) => rowVerdict[row].changed).length;
  const expected = rows.every((row) => rowVerdict[row].change === "expected");
  const disputed = rows.filter((row) => agreeingAgainstGolden(rowCase[row])).length;
  const summary = h("summary",
    h("strong.count", number(rows.length)),
    badge(cause.status),
    h("span.what",
      h("span.symptom", h("b", some(ops)), " ", cause.status === "fail" ? cause.symptom : rowMessage[rows[0]]),
      h("small", some(dtypes), attrs.length && ` · all with ${some(attrs)}`)),
    changed && h("span.chip.loud", `${number(changed)} changed`),
    expected && h("span.chip", "in the baseline"),
    disputed && h("span.chip.loud", `runtimes agree against ${countOf(disputed, "golden")}`),
    severityChip(rows[0]),
    backendChip(rows[0]));
  const entry = h("details.cause", summary);
  const drawCases = () => entry.append(...pagedList(rows, (row) => resultLine(row, severityChip(row)), 20));
  entry.addEventListener("toggle", drawCases, { once: true });
  return entry;
}

function failuresView(selection) {
  const failures = selection.rows.filter((row) => rowVerdict[row].failing);
  if (!failures.length) return h("p.empty", "Nothing fails here.");
  const bySeverity = (a, b) => rowVerdict[a].rank - rowVerdict[b].rank;
  failures.sort(bySeverity);
  const hasChange = (rows) => rows.some((row) => rowVerdict[row].changed);
  const groups = [...groupBy(failures, (row) => rowExtra.get(row).cause).values()];
  groups.sort((a, b) => hasChange(b) - hasChange(a) || bySeverity(a[0], b[0]) || b.length - a.length);
  const list = h("div.panel");
  const more = paged(list, groups, causeEntry);
  if (groups.length === 1) list.firstChild.open = true;
  const counts = `${countOf(failures.length, "failure")}, from ${countOf(groups.length, "likely cause")}`;
  return [h("h3", counts), list, more];
}

function changesPanel(selection) {
  if (!header.baseline) return null;
  const groups = groupBy(selection.rows, (row) => rowVerdict[row].change);
  const changes = Object.keys(index.changes).flatMap((change) => groups.get(change) ?? []);
  const counts = Object.entries(index.changes).filter(([change]) => groups.has(change)).map(
    ([change, text]) => `${text}: ${number(groups.get(change).length)}`,
  );
  counts.push(`as expected: ${number(groups.get("expected")?.length ?? 0)}`);
  const scope = selection.filtered ? ", under these filters" : "";
  const draw = (row) => resultLine(
    row, h("span.chip.loud", index.changes[rowVerdict[row].change]), backendChip(row),
  );
  return h(changes.length ? "div.panel.alert" : "div.panel",
    h("div.panel-head",
      h("h2", `${countOf(changes.length, "change")} from the baseline${scope}`),
      h("small", [header.baseline, ...counts].join(" · "))),
    pagedList(changes, draw, 5));
}

function verdictCell(item, column) {
  const row = rowAt(item, column);
  if (row < 0) return isTriedAlone(item) ? notTriedCell() : h("td", badge(NOT_RUN));
  const { status, text, route } = rowVerdict[row];
  const composed = status === "pass" && route === "composed" && !isGraph(item);
  const link = { href: linkToResult(row), title: rowMessage[row] || text };
  return h("td", h("a", link, badge(status, composed ? "pass ◇" : status)),
    status === "pass" && rowUnjudged[row] > 0 && h("small", ` ${number(rowUnjudged[row])} unjudged`));
}

function casesView(selection) {
  const body = h("tbody");
  const more = paged(body, selection.cases, (item) => h("tr",
    h("th", { scope: "row" }, h("a", { href: linkTo({ case: caseIds[item] }) }, h("code", caseIds[item]))),
    selection.columns.map((column) => verdictCell(item, column))));
  return [h("div.cases", backendTable("Case", selection.columns, body)), more];
}

function runView(selection) {
  const setups = backends.map(({ label, name, version, device, spec }, column) => [
    label, `${name} ${version}`, device, Object.values(index.hosts[column]).join(" · "), h("code", spec),
  ]);
  const unsteady = selection.rows.filter((row) => rowVerdict[row].flaky || rowExtra.get(row)?.incident);
  return [
    h("div.panel.padded", definitions([
      ["Started", header.started],
      ["Suites", header.suites.join(", ")],
      ["Cases", number(header.cases)],
      ["Tried alone", triedAlone && `${number(triedAlone)} more, from the nodes of models`],
      ["Shard", header.shard?.join("/")],
      ["Seed", String(header.seed)],
      ["Baseline", header.baseline],
      ...Object.entries(header.versions),
      ...header.notes.map((note) => ["Note", note]),
    ])),
    h("h3", "Backends"),
    h("div.panel.padded", tableOf(["Label", "Runtime", "Device", "Host", "After -b"], setups)),
    unsteady.length && [
      h("h3", "Flaky cases, and incidents that no case was blamed for"),
      h("div.panel", pagedList(unsteady, (row) => resultLine(row, backendChip(row)))),
    ],
  ];
}
