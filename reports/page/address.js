// What is on show lives in the URL's fragment, so every view can be linked to.

const FILTERS = ["q", "op", "family", "dtype", "suite", "tag", "status", "severity", "backend"];
const LISTS = ["backend", "open"]; // keys that repeat
const KEYS = ["view", ...FILTERS, "only", "having", "first", "second", "open", "case", "on"];
const NO_FILTERS = Object.fromEntries(FILTERS.map((key) => [key, ""]));
const NO_GRAPHS = "no graphs"; // a choice of family

function readState(hash = location.hash) {
  const parameters = new URLSearchParams(hash.slice(1));
  const valueOf = (key) => (LISTS.includes(key) ? present(parameters.getAll(key)) : parameters.get(key) ?? "");
  return Object.fromEntries(KEYS.map((key) => [key, valueOf(key)]));
}

function addressOf(state) {
  const pairs = KEYS.flatMap((key) => present([state[key]]).map((value) => [key, value]));
  return `#${new URLSearchParams(pairs).toString().replaceAll("%2F", "/")}`;
}

/** The address of what lies behind an open case, whichever of its entries are unfolded. */
const pageOf = (state) => addressOf({ ...state, open: "", case: "", on: "" });

/** The address of this view with some changes; an open case closes unless it is named. */
function linkTo(changes) {
  const choosesAnew = FILTERS.some((key) => key in changes);
  const dropped = choosesAnew ? { only: "", having: "" } : {};
  return addressOf({ ...readState(), open: "", case: "", on: "", ...dropped, ...changes });
}

function linkToResult(row) {
  return linkTo({ case: caseIds[rowCase[row]], on: backends[rowBackend[row]].label });
}

/** Makes a new entry in the browser's history, unless it `amends` the present one. */
function go(address, { amends = false, opensCase = false } = {}) {
  if (address === addressOf(readState())) return;
  if (amends) history.replaceState(history.state, "", address);
  else history.pushState({ opensCase }, "", address);
  draw();
}

/** Opening a case makes one entry, which looking at it on other backends amends, and closing takes back. */
function followLink(event) {
  const address = event.target.closest("a[href^='#']")?.getAttribute("href");
  if (!address || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  const [here, there] = [readState(), readState(address)];
  if (pageOf(here) !== pageOf(there)) go(addressOf(there));
  else go(addressOf({ ...there, open: here.open }), { amends: Boolean(here.case), opensCase: Boolean(there.case) });
}

function leaveCase() {
  if (history.state?.opensCase) history.back();
  else go(addressOf({ ...readState(), case: "", on: "" }), { amends: true });
}

function noteUnfolded(name, isOpen) {
  const state = readState();
  if (state.open.includes(name) === isOpen) return;
  const open = isOpen ? [...state.open, name] : state.open.filter((other) => other !== name);
  history.replaceState(history.state, "", addressOf({ ...state, open }));
}
