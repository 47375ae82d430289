// What has changed from the baseline, and which of its entries are stale.

const CHANGES_SHOWN = 5;

function changeLine(row) {
  const { change, expected } = rowVerdict[row];
  const line = resultLine(row, h("span.chip.loud", index.changes[change]), backendChip(row));
  if (expected) line.append(h("small.expected", `The baseline expects ${expected}.`));
  return line;
}

function staleEntries(stale) {
  return stale.length && h("details.stale",
    h("summary", `${number(stale.length)} stale ${stale.length === 1 ? "entry" : "entries"}`),
    pagedList(stale, (entry) => h("code", entry), { name: "stale" }));
}

function baselinePanel(selection) {
  if (!header.baseline) return null;
  const { stale, update, first_for: firstFor } = header.baseline_outcome;
  const groups = groupBy(selection.rows, (row) => rowVerdict[row].change);
  const changes = Object.keys(index.changes).flatMap((change) => groups.get(change) ?? []);
  const counts = Object.entries(index.changes).filter(([change]) => groups.has(change)).map(
    ([change, text]) => `${text}: ${number(groups.get(change).length)}`,
  );
  counts.push(`as expected: ${number(groups.get("expected")?.length ?? 0)}`);
  const scope = selection.filtered ? ", under these filters" : "";
  const title = backends.every(({ label }) => firstFor.includes(label))
    ? "Recorded a first baseline"
    : `${countOf(changes.length, "change")} from the baseline${changes.length && update ? ", now written to it" : ""}${scope}`;
  return h(changes.length && !update ? "div.panel.alert" : "div.panel",
    h("div.panel-head", h("h2", title), h("small", present([header.baseline, counts, update && `entries: ${update}`]).join(" · "))),
    pagedList(changes, changeLine, { first: CHANGES_SHOWN, name: "changes" }),
    staleEntries(stale));
}
