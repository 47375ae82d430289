// Loads the blocks that html.py wrote. A "row" is one result's position in the columns below.

async function decodeBlock(script) {
  if (script.type === "application/json") return JSON.parse(script.textContent);
  const text = atob(script.textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

const blocksOf = (role) => [...document.querySelectorAll(`script.${role}`)];
const [index, ...resultBlocks] = await Promise.all(
  [...blocksOf("index"), ...blocksOf("results")].map(decodeBlock),
);
const header = index.header;
const backends = header.backends;

// A graph or a whole model has a `family` and no `op`, since it counts for none of its operators.
// `place` is "model" for a whole model, and "alone" for nodes of one that were tried alone.
const facets = index.facets.map(([family, ops, suite, dtypes, tags, place]) => (
  { op: family ? "" : ops[0], family, ops, suite, dtypes, tags, place, dtype: dtypes[0] ?? "any" }
));
const hasGraphs = facets.some((facet) => facet.family);
const verdicts = index.verdicts.map(
  ([status, kind, route, change, opset, device, reason, flaky, severity, note, afterEarlierWork, ownFault, expected]) => ({
    status, kind, route, change, opset, device, reason, flaky, severity, note, afterEarlierWork, ownFault, expected,
    rank: Math.max(0, Object.keys(index.severities).indexOf(severity)), // the worst is 0
    text: kind ? `${status} (${kind})` : status,
    failing: FAILING.includes(status),
    changed: Object.hasOwn(index.changes, change),
  }),
);
const causes = index.causes.map(([name, status, op, symptom, attrs]) => ({ name, status, op, symptom, attrs }));

const joined = (pick) => [].concat(...resultBlocks.map((block) => pick(block) ?? []));
const caseIds = joined((block) => block.cases[0]);
const caseFacets = joined((block) => block.cases[1]).map((facet) => facets[facet]);
const rowCase = joined((block) => block.columns[0]);
const rowBackend = joined((block) => block.columns[1]);
const rowVerdict = joined((block) => block.columns[2]).map((verdict) => verdicts[verdict]);
const rowTexts = joined((block) => block.columns[3].map((message) => block.messages[message]));
const rowMessage = rowTexts.map(([short]) => short);
const wholeMessage = (row) => rowTexts[row].at(-1); // that of a failure is in its details
const rowUlp = joined((block) => block.columns[4]);
const rowError = joined((block) => block.columns[5]);
const rowUnjudged = joined((block) => block.columns[6]);
const rowExtra = new Map();
let firstRow = 0;
for (const block of resultBlocks) {
  for (const [row, extra] of Object.entries(block.extras)) rowExtra.set(firstRow + Number(row), extra);
  firstRow += block.columns[0].length;
}

const grid = new Int32Array(caseIds.length * backends.length).fill(-1);
rowCase.forEach((item, row) => { grid[item * backends.length + rowBackend[row]] = row; });

/** The row of a case on a backend, or -1 where it has no result. */
const rowAt = (item, column) => grid[item * backends.length + column];
const facetOf = (row) => caseFacets[rowCase[row]];
const isGraph = (item) => Boolean(caseFacets[item].family);
const isModel = (item) => caseFacets[item].place === "model";
const isTriedAlone = (item) => caseFacets[item].place === "alone";
const rowsOf = (item) => backends.map((_, column) => rowAt(item, column)).filter((row) => row >= 0);
const casesInOrder = caseIds.map((_, item) => item).sort((a, b) => (caseIds[a] < caseIds[b] ? -1 : 1));
const models = casesInOrder.filter(isModel);
const triedAlone = casesInOrder.filter(isTriedAlone).length; // header.cases leaves these out

async function detailOf(row) {
  const position = rowExtra.get(row)?.detail;
  if (position === undefined) return null;
  const block = blocksOf("details")[Math.floor(position / index.detailsPerBlock)];
  return (await decodeBlock(block))[position % index.detailsPerBlock];
}

/** The labels of the runtimes that answered a case, if all gave the same wrong answer. */
function agreeingAgainstGolden(item) {
  const answered = rowsOf(item).filter((row) => (
    backends[rowBackend[row]].name !== "reference" && ["pass", "fail"].includes(rowVerdict[row].status)
  ));
  const answers = distinct(answered.map((row) => rowExtra.get(row)?.answer));
  const voters = answered.map((row) => backends[rowBackend[row]]);
  // Two releases of one runtime are not two opinions.
  const independent = distinct(voters.map((backend) => backend.name)).length > 1;
  return independent && answers.length === 1 && answers[0] ? voters.map((each) => each.label) : null;
}
