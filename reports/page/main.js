// Draws the page from the URL.

const VIEWS = new Map([
  ...(models.length ? [["model", ["Model", modelView]]] : []),
  ...(series.length ? [["history", ["History", historyView]]] : []),
  ["operators", ["Operators", operatorsView]],
  ["failures", ["Failures", failuresView]],
  ["cases", ["Cases", casesView]],
  ...(backends.length > 1 ? [["compare", ["Compare", compareView]]] : []),
  ["run", ["About", aboutView]],
]);

const dialog = byId("case");
let drawnPage = null;

function viewOf(state) {
  if (VIEWS.has(state.view)) return state.view;
  if (series.length) return "history";
  return models.length && !state.op && !state.family ? "model" : "operators";
}

function describeSelection({ cases, state: { only, having } }) {
  const closer = present([having && ` with the status ${having}`, only && ` on ${only}`]);
  return [
    `${number(cases.length)} of ${countOf(header.cases + triedAlone, "case")} match. `,
    closer.length && ["Only their results", closer, " are shown. ", h("a", { href: linkTo({ only: "", having: "" }) }, "Show all"), " · "],
    h("a", { href: linkTo(NO_FILTERS) }, "Clear filters"),
  ];
}

function drawPage(state, isReturning) {
  const selection = select(state);
  const view = viewOf(state);
  const counts = {
    failures: selection.rows.filter((row) => rowVerdict[row].failing).length,
    cases: selection.cases.length,
  };
  const focused = document.activeElement;
  showFilters(state, view, isReturning);
  fill(byId("changes"), baselinePanel(selection));
  fill(byId("views"), [...VIEWS].map(([name, [title]]) => h("a",
    { href: linkTo({ view: name }), "aria-current": name === view && "page" },
    title, name in counts && h("small", number(counts[name])))));
  // No filter cuts a model up.
  fill(byId("selection"), view !== "model" && selection.filtered && describeSelection(selection));
  const hasContent = selection.cases.length || view === "run" || view === "model";
  fill(byId("view"), hasContent ? VIEWS.get(view)[1](selection) : h("p.empty", "No case matches."));
  if (!focused.isConnected) byId("view").focus({ preventScroll: true });
}

function turnTo(state, isReturning) {
  if (drawnPage) rememberPlace(drawnPage);
  drawnPage = pageOf(state);
  const place = isReturning && placeOn(drawnPage);
  listLengths.clear();
  for (const [name, length] of place ? place.lengths : []) listLengths.set(name, length);
  drawPage(state, isReturning);
  if (place) returnTo(place);
  else if (!byId("filters").contains(document.activeElement)) arrive(state);
}

async function draw({ isReturning = false } = {}) {
  const state = readState();
  // Opening a case leaves the page behind it as it is: scrolled, unfolded and focused.
  if (pageOf(state) !== drawnPage) turnTo(state, isReturning);
  if (!state.case) return dialog.close();
  const content = await casePanel(state);
  if (["case", "on"].some((key) => readState()[key] !== state[key])) return;
  fill(dialog, h("div.sheet", content));
  if (!dialog.open) dialog.showModal();
  dialog.querySelector("[aria-current]")?.focus();
}

function describeCases() {
  const total = header.cases - models.length;
  if (models.length && !total) return "";
  const ordinary = caseFacets.filter((facet) => !facet.place);
  const operators = countOf(distinct(present(ordinary.map((facet) => facet.op))).length, "operator");
  const graphs = ordinary.filter((facet) => facet.family).length;
  const cases = countOf(total, "case");
  if (!graphs) return `${cases} of ${operators}`;
  if (graphs === total) return countOf(graphs, "graph");
  return `${cases}: ${countOf(graphs, "graph")}, and the rest of ${operators}`;
}

function drawMasthead() {
  const suites = header.suites.join(", ");
  byId("facts").textContent = present([
    models.length && countOf(models.length, "model"),
    describeCases(),
    suites,
    header.shard && `shard ${header.shard.join("/")}`,
    header.strict && "strict",
    header.started.slice(0, 10),
    header.versions.opconform && `opconform ${header.versions.opconform}`,
  ]).join(" · ");
  const leftOut = index.detailsLeftOut
    && `To keep this page small, ${countOf(index.detailsLeftOut, "failure")} appear without details.`;
  const faults = rowVerdict.filter((verdict) => verdict.ownFault).length;
  const ownFaults = faults && `Faults in opconform itself cost ${countOf(faults, "verdict")}, shown as skip.`;
  fill(byId("notices"), present([index.warnings, ownFaults, leftOut]).map(
    (text) => h("p.notice", h("b", "Warning: "), text),
  ));
}

dialog.addEventListener("close", () => {
  if (!dialog.open && readState().case) leaveCase();
});
dialog.addEventListener("click", (event) => {
  if (event.target === dialog) dialog.close();
});
document.addEventListener("click", followLink);
history.scrollRestoration = "manual";
addEventListener("popstate", () => draw({ isReturning: true }));
addEventListener("pagehide", () => rememberPlace(drawnPage));
setUpTheme();
drawMasthead();
buildFilters();
await draw({ isReturning: true });
document.body.dataset.ready = "";
