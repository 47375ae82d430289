// The search box and the menus, which turn into changes of the URL.

const TYPING_PAUSE_MS = 80;

const filters = byId("filters");
let streak = null; // the control that made the present entry of the history, while it is still in use

/** Typing a word, ticking several boxes or stepping through a menu with the arrows makes one entry. */
function changeBy(control, changes) {
  const address = linkTo(changes);
  if (pageOf(readState(address)) === pageOf(readState())) return;
  go(address, { amends: streak === control });
  streak = control === document.activeElement || control.contains(document.activeElement) ? control : null;
}

function endStreaks() {
  const end = () => { streak = null; };
  addEventListener("popstate", end);
  document.addEventListener("focusin", (event) => { if (!streak?.contains(event.target)) end(); });
  document.addEventListener("pointerdown", (event) => { if (streak?.options || !streak?.contains(event.target)) end(); });
}

function menu(name, title, options) {
  return h("select", { name, "aria-label": title, onchange: ({ target }) => changeBy(target, { [name]: target.value }) }, options);
}

function searchBox() {
  let timer;
  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(() => changeBy(search, { q: search.value }), TYPING_PAUSE_MS);
  };
  const search = h("input", { name: "q", type: "search", placeholder: "Search", "aria-label": "Search", oninput });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === search || search.hidden || dialog.open) return;
    event.preventDefault();
    search.focus();
  });
  return search;
}

const backendBoxes = () => [...filters.querySelectorAll("[name=backend]")];

function backendMenu() {
  const boxes = backends.map(({ label }) => h("label", h("input", { type: "checkbox", name: "backend", value: label }), label));
  const onchange = () => changeBy(chooser, { backend: backendBoxes().filter((box) => box.checked).map((box) => box.value) });
  const onkeydown = (event) => {
    if (event.key !== "Escape") return;
    chooser.open = false;
    chooser.firstChild.focus();
  };
  const chooser = h("details.chooser", { onchange, onkeydown }, h("summary"), h("div", boxes));
  for (const kind of ["pointerdown", "focusin"]) {
    document.addEventListener(kind, (event) => { if (!chooser.contains(event.target)) chooser.open = false; });
  }
  return chooser;
}

function buildFilters() {
  const values = (pick) => distinct(facets.flatMap(pick)).filter(Boolean).sort(byName);
  const choices = [
    ["op", "operator", values((facet) => facet.ops)],
    ["family", "family", [NO_GRAPHS, ...values((facet) => facet.family)]],
    ["dtype", "dtype", values((facet) => facet.dtype)],
    ["suite", "suite", values((facet) => facet.suite)],
    ["tag", "tag", values((facet) => facet.tags)],
    ["status", "status", [...STATUS_FILTERS.keys()]],
    ["severity", "severity", Object.keys(index.severities)],
  ];
  const menus = choices.map(([name, title, options]) => menu(name, title,
    [new Option(`Any ${title}`, ""), options.map((option) => new Option(option, option))]));
  fill(filters, searchBox(), menus, backendMenu());
  filters.addEventListener("submit", (event) => event.preventDefault());
  endStreaks();
}

function showBackends(labels) {
  for (const box of backendBoxes()) box.checked = labels.includes(box.value);
  const summary = filters.querySelector(".chooser summary");
  summary.textContent = labels.length > 1 ? countOf(labels.length, "backend") : labels[0] ?? "Any backend";
  summary.classList.toggle("active", labels.length > 0);
}

function showFilters(state, view, isReturning) {
  showBackends(state.backend);
  for (const key of FILTERS.filter((name) => name !== "backend")) {
    const control = filters.elements[key];
    control.hidden = view === "model" || (key === "family" && !hasGraphs);
    control.classList.toggle("active", Boolean(state[key]));
    // Setting the box that is being typed in could drop the latest keystrokes.
    if (key === "q" && control === document.activeElement && !isReturning) continue;
    if (control.options && ![...control.options].some((option) => option.value === state[key])) {
      control.add(new Option(state[key], state[key]));
    }
    control.value = state[key];
  }
}
