// Where two backends differ.

const OUTCOME_WORDS = { failure: "failing", pass: "passing", unsupported: "unsupported", untested: "not tested" };
// The most telling come first. Each stands for both directions.
const CONTRASTS = [
  ["failure", "pass"], ["unsupported", "pass"], ["failure", "unsupported"],
  ["failure", "untested"], ["pass", "untested"], ["unsupported", "untested"],
];

function resultFold(name, title, rows, draw, state, startsOpen) {
  const summary = [h("strong.count", number(rows.length)), h("span.what", h("b", title), h("small", some(subjectsOf(rows))))];
  return fold({ name, summary, rows, draw, startsOpen }, state);
}

/** The two that the address names, or else the first runtimes that the filter leaves. */
function comparedColumns({ state, columns }) {
  const named = (label) => backends.findIndex((backend) => backend.label === label);
  const runtimes = columns.filter((column) => backends[column].name !== "reference");
  const candidates = [...runtimes, ...columns, ...backends.keys()];
  const first = [named(state.first), ...candidates].find((column) => column >= 0 && column !== named(state.second));
  return [first, [named(state.second), ...candidates].find((column) => column >= 0 && column !== first)];
}

function backendPicker(name, pair, at) {
  const onchange = ({ target }) => {
    const labels = pair.map((column) => backends[column].label).with(at, target.value);
    go(linkTo({ first: labels[0], second: labels[1] }), { amends: true });
    byId("view").querySelector(`[name=${name}]`).focus();
  };
  const options = backends.map(({ label }, column) => column !== pair[1 - at] && new Option(label, label, false, column === pair[at]));
  return h("select", { name, "aria-label": `${name} backend`, onchange }, options);
}

function compareView(selection) {
  const pair = comparedColumns(selection);
  const outcomes = (item) => pair.map((column) => outcomeOf(rowAt(item, column)));
  const groups = groupBy(selection.cases, (item) => String(outcomes(item)));
  const rowsOn = (column, key) => (groups.get(String(key)) ?? []).map((item) => rowAt(item, column));
  const sections = CONTRASTS.flatMap(([one, other]) => [
    { here: pair[0], there: pair[1], one, other, rows: rowsOn(pair[0], [one, other]), name: `${one}-${other}` },
    { here: pair[1], there: pair[0], one, other, rows: rowsOn(pair[1], [other, one]), name: `${other}-${one}` },
  ]).map(({ here, there, one, other, rows, name }) => ({
    name, rows, title: `${OUTCOME_WORDS[one]} on ${backends[here].label}, and ${OUTCOME_WORDS[other]} on ${backends[there].label}`,
  }));
  sections.push({ name: "both", title: "failing on both", rows: rowsOn(pair[0], ["failure", "failure"]) });
  const tested = selection.cases.filter((item) => !outcomes(item).includes("untested"));
  const differing = tested.filter((item) => distinct(outcomes(item)).length > 1);
  const folds = sections.filter(({ rows }) => rows.length).map(
    ({ name, title, rows }, at) => resultFold(name, title, rows, (row) => resultLine(row), selection.state, !at && !selection.state.open.length),
  );
  return [
    h("p.pair", backendPicker("first", pair, 0), "against", backendPicker("second", pair, 1)),
    h("h3", `They differ on ${number(differing.length)} of the ${countOf(tested.length, "case")} tested on both`),
    folds.length && h("div.panel", folds),
  ];
}
