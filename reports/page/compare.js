// Where two backends differ.

const OUTCOME_WORDS = { failure: "failing", pass: "passing", unsupported: "unsupported", untested: "not tested" };
// The most telling come first. Each stands for both directions.
const CONTRASTS = [
  ["failure", "pass"], ["unsupported", "pass"], ["failure", "unsupported"],
  ["failure", "untested"], ["pass", "untested"], ["unsupported", "untested"],
];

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
  const words = (key, side) => `${OUTCOME_WORDS[key[side]]} on ${backends[pair[side]].label}`;
  const contrast = (key, side) => (
    { name: key.join("-"), title: `${words(key, side)}, and ${words(key, 1 - side)}`, rows: rowsOn(pair[side], key) }
  );
  const sections = CONTRASTS.flatMap((key) => [contrast(key, 0), contrast(key.toReversed(), 1)]);
  sections.push({ name: "both", title: "failing on both", rows: rowsOn(pair[0], ["failure", "failure"]) });
  const tested = selection.cases.filter((item) => !outcomes(item).includes("untested"));
  const differing = tested.filter((item) => distinct(outcomes(item)).length > 1);
  const folds = sections.filter(({ rows }) => rows.length).map(
    (section, at) => resultFold({ ...section, startsOpen: !at && !selection.state.open.length }, selection.state),
  );
  return [
    h("p.pair", backendPicker("first", pair, 0), "against", backendPicker("second", pair, 1)),
    h("h3", `They differ on ${number(differing.length)} of the ${countOf(tested.length, "case")} tested on both`),
    folds.length && h("div.panel", folds),
  ];
}
