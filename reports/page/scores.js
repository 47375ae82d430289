// Each backend's score, as scores.py works it out. What opconform didn't test never counts against it.

const occurring = (counts) => Object.entries(counts).filter(([, count]) => count);
const inWords = (counts) => occurring(counts).map(([name, count]) => `${number(count)} ${name}`).join(", ");

/** How one backend did on some cases, out of `listed`. A model's nodes count only where they were tried. */
function score(cases, column, listed = cases.length) {
  const counts = Object.fromEntries(STATUSES.map((status) => [status, 0]));
  const routes = { native: 0, composed: 0, unknown: 0 };
  let recorded = 0;
  let total = listed;
  for (const item of cases) {
    const row = rowAt(item, column);
    if (row < 0 && isTriedAlone(item)) total--;
    if (row < 0) continue;
    const verdict = rowVerdict[row];
    recorded++;
    counts[verdict.status]++;
    if (verdict.status === "pass" && !isGraph(item)) routes[verdict.route]++;
  }
  counts[NOT_RUN] = total - recorded;
  const failed = FAILING.reduce((sum, status) => sum + counts[status], 0);
  const judged = counts.pass + failed;
  const tested = judged + counts.unsupported;
  return { counts, routes, failed, judged, tested, untested: total - tested, total };
}

function scoreOf({ cases, narrowed }, column) {
  return score(cases, column, narrowed ? cases.length : header.cases + triedAlone);
}

function standingOf({ counts, failed, tested, untested }) {
  if (failed) return "failing";
  if (untested > tested || !tested) return "untested";
  if (!counts.pass) return "unsupported";
  return counts.unsupported ? "partial" : "passing";
}

const SHARES = [
  { title: "Right", of: "judged", pick: ({ counts, judged }) => [counts.pass, judged] },
  { title: "Supported", of: "tested", pick: ({ judged, tested }) => [judged, tested] },
  { title: "Untested", of: "all", pick: ({ untested, total }) => [untested, total] },
];

/** Rounded down, but only nothing reads 0%, and only everything 100%. */
function percent(part, whole) {
  if (!whole) return "n/a";
  const thousandths = Math.floor((part * 1000) / whole);
  return part && !thousandths ? "<0.1%" : `${(thousandths / 10).toFixed(1)}%`;
}

function statusBar({ counts }) {
  const parts = occurring(counts).map(
    ([status, count]) => h(`span.${statusClass(status)}`, { style: `flex-grow:${count}` }),
  );
  return h("span.bar", { role: "img", "aria-label": inWords(counts) }, parts);
}

function setupOf(column) {
  const { label, name, version, device, options } = backends[column];
  const settings = Object.entries(options).filter(
    ([key]) => key === "precision" || (key !== "label" && !label.includes(`${key}=`)),
  ).map(([key, value]) => h(key === "precision" ? "code.chip.loud" : "code.chip", `${key}=${value}`));
  const facts = present([!label.startsWith(name) && name, !label.endsWith(version) && version, device]);
  return h("div.setup", h("b", label), facts.join(" · "), settings);
}

// A narrow screen has no room for the table's head, so each figure also carries its own name.
function scoreRow(state, column, result, statuses) {
  const shares = SHARES.map(({ title, pick }) => h("td.share",
    { "data-name": title, title: pick(result).map(number).join(" of ") }, percent(...pick(result))));
  const counts = statuses.map((status) => {
    const count = result.counts[status];
    if (!count) return h("td.zero", "0");
    const view = FAILING.includes(status) ? "failures" : "cases";
    const href = status !== NOT_RUN && linkTo({ view, ...towards(state, column, status) });
    return h("td.count", { "data-name": status }, h(`a.${statusClass(status)}`, { href }, number(count)));
  });
  return h("tr", h("th", { scope: "row" }, setupOf(column)), shares, h("td.spread", statusBar(result)), counts);
}

function scoreTable(selection) {
  const { state, columns, cases, narrowed } = selection;
  const scores = columns.map((column) => scoreOf(selection, column));
  const statuses = scores.some((each) => each.counts[NOT_RUN]) ? [...STATUSES, NOT_RUN] : STATUSES;
  const scope = narrowed ? `The ${countOf(cases.length, "matching case")}` : `All ${countOf(header.cases + triedAlone, "case")}`;
  const shares = SHARES.map(({ title, of }) => [title, h("small", `of ${of}`)]);
  const heads = ["Backend", ...shares, scope, ...statuses.map((status) => badge(status))];
  return h("div.panel.scroll",
    h("table.scores",
      h("thead", h("tr", heads.map((text) => h("th", { scope: "col" }, text)))),
      h("tbody", columns.map((column, at) => scoreRow(state, column, scores[at], statuses)))),
    h("p.legend", "Right is the share of judged cases that pass. Supported is the share of tested cases that the "
      + "runtime takes. Untested cases are those that opconform skipped or never reached."));
}
