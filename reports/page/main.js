// Draws the page from the URL, and turns the controls into changes of the URL.

const VIEWS = new Map([
  ...(models.length ? [["model", ["Model", modelView]]] : []),
  ["operators", ["Operators", operatorsView]],
  ["failures", ["Failures", failuresView]],
  ["cases", ["Cases", casesView]],
  ["run", ["About this run", runView]],
]);
const TYPING_PAUSE_MS = 80;

const dialog = byId("case");
const filters = byId("filters");
let drawnAddress = null;

function buildFilters() {
  const values = (pick) => distinct(facets.flatMap(pick)).filter(Boolean).sort(byName);
  const choices = [
    ["op", "operator", values((facet) => facet.ops)],
    ["family", "family", [NO_GRAPHS, ...values((facet) => facet.family)]],
    ["dtype", "dtype", values((facet) => facet.dtypes)],
    ["suite", "suite", values((facet) => facet.suite)],
    ["tag", "tag", values((facet) => facet.tags)],
    ["status", "status", [...STATUS_FILTERS.keys()]],
    ["severity", "severity", Object.keys(index.severities)],
    ["backend", "backend", backends.map((backend) => backend.label)],
  ];
  const menus = choices.map(([name, title, options]) => h("select",
    { name, "aria-label": title, onchange: (event) => { location.hash = linkTo({ [name]: event.target.value }); } },
    new Option(`Any ${title}`, ""), options.map((option) => new Option(option, option))));
  let timer;
  const onTyping = () => {
    clearTimeout(timer);
    // Replacing keeps each keystroke out of the browser's history.
    timer = setTimeout(() => location.replace(linkTo({ q: search.value })), TYPING_PAUSE_MS);
  };
  const search = h("input", {
    name: "q", type: "search", placeholder: "Search", "aria-label": "Search",
    oninput: onTyping,
  });
  fill(filters, search, menus);
  filters.addEventListener("submit", (event) => event.preventDefault());
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === search || search.hidden || dialog.open) return;
    event.preventDefault();
    search.focus();
  });
}

function showFilters(state, view) {
  for (const key of FILTERS) {
    const control = filters.elements[key];
    control.hidden = view === "model" ? key !== "backend" : key === "family" && !hasGraphs;
    // Setting the box that is being typed in could drop the latest keystrokes.
    if (key === "q" && control === document.activeElement) continue;
    if (control.options && ![...control.options].some((option) => option.value === state[key])) {
      control.add(new Option(state[key], state[key]));
    }
    control.value = state[key];
    control.classList.toggle("active", Boolean(state[key]));
  }
}

function viewOf(state) {
  if (VIEWS.has(state.view)) return state.view;
  return models.length && !state.op && !state.family ? "model" : "operators";
}

function drawPage(state) {
  const selection = select(state);
  const view = viewOf(state);
  // The share of a model's nodes that pass says nothing of the model, and no filter cuts one up.
  const scored = view !== "model";
  const counts = {
    failures: selection.rows.filter((row) => rowVerdict[row].failing).length,
    cases: selection.cases.length,
  };
  const focused = document.activeElement;
  showFilters(state, view);
  fill(byId("changes"), changesPanel(selection));
  fill(byId("backends"), scored && scoreTable(selection));
  fill(byId("views"), [...VIEWS].map(([name, [title]]) => h("a",
    { href: linkTo({ view: name }), "aria-current": name === view && "page" },
    title, name in counts && h("small", number(counts[name])))));
  fill(byId("selection"), scored && selection.filtered && [
    `${number(selection.cases.length)} of ${countOf(header.cases + triedAlone, "case")} match. `,
    h("a", { href: linkTo(NO_FILTERS) }, "Clear filters"),
  ]);
  const hasContent = selection.cases.length || view === "run" || view === "model";
  fill(byId("view"), hasContent ? VIEWS.get(view)[1](selection) : h("p.empty", "No case matches."));
  if (!focused.isConnected) byId("view").focus({ preventScroll: true });
}

async function draw() {
  const state = readState();
  // Opening a case leaves the page behind it as it is: scrolled, unfolded and focused.
  if (linkTo({}) !== drawnAddress) drawPage(state);
  drawnAddress = linkTo({});
  if (!state.case) return dialog.close();
  const address = location.hash;
  const content = await casePanel(state);
  if (address !== location.hash) return;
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
  byId("theme").addEventListener("click", () => {
    const { style } = document.documentElement;
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    style.colorScheme = (style.colorScheme || system) === "dark" ? "light" : "dark";
  });
}

dialog.addEventListener("close", () => {
  if (!dialog.open && readState().case) history.pushState(null, "", linkTo({}));
});
dialog.addEventListener("click", (event) => {
  if (event.target === dialog) dialog.close();
});
addEventListener("hashchange", draw);
// The Model view has no scores, and the tabs must not move when those come and go.
if (models.length) byId("selection").before(byId("backends"));
drawMasthead();
buildFilters();
await draw();
document.body.dataset.ready = "";
