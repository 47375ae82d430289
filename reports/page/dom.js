// Building blocks. The scripts of this folder are joined into one module, in the order that
// html.py lists. Text from a run only ever becomes text nodes and attribute values.

const STATUSES = ["pass", "fail", "error", "crash", "timeout", "unsupported", "skip"];
const FAILING = ["fail", "error", "crash", "timeout"];
const NOT_RUN = "not run";
const GLYPHS = {
  pass: "✓", fail: "✕", error: "!", crash: "↯", timeout: "◷", unsupported: "–", skip: "○",
  [NOT_RUN]: "·",
};
const PAGE_SIZE = 50;
const SCREENFUL = 32;
const FRAME_MS = 16;

const byId = (id) => document.getElementById(id);
const number = new Intl.NumberFormat("en-US").format;
const countOf = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const byName = new Intl.Collator("en", { numeric: true }).compare;
const distinct = (values) => [...new Set(values)];
const present = (children) => children.flat(Infinity).filter(Boolean);

/** h("a.big", {href}, "text", [more]): the attributes are optional; empty children are dropped. */
const h = (selector, ...children) => build("http://www.w3.org/1999/xhtml", selector, children);
const svg = (selector, ...children) => build("http://www.w3.org/2000/svg", selector, children);

function build(namespace, selector, children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElementNS(namespace, tag);
  if (classes.length) element.setAttribute("class", classes.join(" "));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

function fill(element, ...children) {
  element.replaceChildren(...present(children));
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

const statusClass = (status) => `is-${status.replace(" ", "-")}`;
const glyph = (status) => h("span.glyph", { "aria-hidden": "true" }, GLYPHS[status]);

function badge(status, text = status) {
  return h(`span.badge.${statusClass(status)}`, glyph(status), text);
}

/** A line could otherwise break after the minus of 1e-07. */
function withWholeNumbers(text) {
  return text.split(/(-?\d[\d.]{0,30}(?:e[-+]?\d+)?)/).map((part, at) => (at % 2 ? h("span.whole", part) : part));
}

function definitions(pairs) {
  const shown = pairs.filter(([, value]) => value);
  return h("dl", shown.map(([term, value]) => [h("dt", term), h("dd", value)]));
}

function tableOf(heads, rows) {
  const head = h("tr", heads.map((text) => h("th", { scope: "col" }, text)));
  const body = rows.map((cells) => h("tr", cells.map((cell) => h("td", cell))));
  return h("div.scroll", h("table.plain", h("thead", head), h("tbody", body)));
}

const listLengths = new Map(); // by name, those that "Show more" has made longer

/** Draws items into `container` a page at a time; returns the button that draws more. */
function paged(container, items, draw, { first = PAGE_SIZE, name } = {}) {
  let shown = 0;
  const button = h("button.more", { type: "button" });
  const extend = (count) => {
    const added = items.slice(shown, shown + count).map(draw);
    container.append(...added);
    shown += added.length;
    button.textContent = `Show more (${number(items.length - shown)} left)`;
    button.hidden = shown === items.length;
    return added;
  };
  button.addEventListener("click", () => {
    extend(PAGE_SIZE)[0].querySelector("a, summary")?.focus();
    if (name) listLengths.set(name, shown);
  });
  extend(Math.max(first, listLengths.get(name) ?? 0));
  return button;
}

function pagedList(items, draw, options) {
  const list = h("ul.rows");
  return [list, paged(list, items, (item) => h("li", draw(item)), options)];
}

const undrawn = new Map(); // for each container, the function that draws the next of its items

/** Draws a screenful at once and the rest between frames, so that typing never waits for it. */
function drawGradually(container, items, draw) {
  const left = [...items];
  const drawNext = (count) => {
    container.append(...left.splice(0, count).map(draw));
    if (!left.length) return void undrawn.delete(container);
    undrawn.set(container, drawNext);
    requestAnimationFrame(() => setTimeout(() => {
      if (container.isConnected) drawNext(SCREENFUL);
      else undrawn.delete(container);
    }, FRAME_MS));
  };
  drawNext(SCREENFUL);
  return container;
}

function finishDrawing() {
  for (const [container, drawNext] of undrawn) if (container.isConnected) drawNext(Infinity);
}
