// What was run, where, and what went wrong on the side.

function backendFacts({ label, name, version, device, spec }, column) {
  return h("div.panel.padded", h("h4", label), definitions([
    ["Runtime", `${name} ${version}`],
    ["Device", device],
    ["Host", Object.entries(index.hosts[column]).map(([key, text]) => (key === "cpus" ? `${text} CPUs` : text)).join(" · ")],
    ["After -b", h("code", spec)],
  ]));
}

function aboutView({ rows, columns }) {
  const unsteady = rows.filter((row) => rowVerdict[row].flaky || rowExtra.get(row)?.incident);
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
    h("div.cards", columns.map((column) => backendFacts(backends[column], column))),
    unsteady.length && [
      h("h3", "Flaky cases, and incidents that no case was blamed for"),
      h("div.panel", pagedList(unsteady, (row) => resultLine(row, backendChip(row)), { name: "unsteady" })),
    ],
  ];
}
