// The panel for one case on one backend.

const formatShape = (shape) => `[${shape.join(", ")}]`;
const product = (shape) => shape.reduce((size, length) => size * length, 1);

function inputsTable(inputs) {
  return tableOf(["Input", "Type", "Values"], inputs.map((input, position) => {
    if (!input) return [String(position), "omitted", ""];
    const values = product(input.shape) > input.first.length ? [...input.first, "…"] : input.first;
    return [
      input.name ? h("code", input.name) : String(position),
      [h("code.whole", `${input.dtype} ${formatShape(input.shape)}`),
        input.const && h("span.chip", "const"), input.quant && h("small", input.quant)],
      h("code", withWholeNumbers(values.join(", "))),
    ];
  }));
}

function errorPicture({ picture, shape }) {
  if (!picture.length) return null;
  const width = picture[0].length;
  const side = Math.max(6, Math.min(24, Math.floor(640 / width), Math.floor(256 / picture.length)));
  const cells = picture.flatMap((line) => [...line].map(
    (digit) => h(digit === "0" ? "i" : "i.wrong", { style: `--share:${Number(digit) / 9}` }),
  ));
  const layout = `grid-template-columns:repeat(${width},minmax(0,${side}px))`;
  const caption = `Filled cells hold wrong elements. Across: the last axis (${number(shape.at(-1) ?? 1)}). `
    + `Down: all other axes (${number(product(shape.slice(0, -1)))}).`;
  return h("figure",
    h("div.picture", { role: "img", "aria-label": "Where the output is wrong", style: layout }, cells),
    h("figcaption", caption));
}

function mismatchSection(mismatch) {
  const { output, shape, wrong, judged, worst, samples } = mismatch;
  const others = samples.filter((sample) => String(sample.index) !== String(worst.index));
  const rows = [worst, ...others].map((element) => [
    [h("code.whole", formatShape(element.index)), element === worst && h("span.chip.loud", "worst")],
    h("code.whole", element.wanted), h("code.whole.got", element.got), h("code.whole", element.allowed),
  ]);
  return [
    h("h3", `Output ${output} ${formatShape(shape)}: ${number(wrong)} of ${number(judged)} judged elements wrong`),
    errorPicture(mismatch),
    tableOf(["Index", "Wanted", "Got", "Allowed error"], rows),
  ];
}

function sourceSection(source) {
  const asLink = (url) => h("a", { href: url, rel: "noreferrer noopener", target: "_blank" }, url);
  const pairs = Object.entries(source).map(
    ([key, text]) => [key, key === "url" && /^https?:\/\//i.test(text) ? asLink(text) : text],
  );
  return pairs.length && [h("h3", "Source"), definitions(pairs)];
}

function commandBox(command) {
  const code = h("code", { id: "repro" }, command);
  const copy = (event) => {
    getSelection().selectAllChildren(code);
    // Where the clipboard is refused, the selection is left for the reader to copy.
    navigator.clipboard?.writeText(command).then(() => { event.target.textContent = "Copied"; }, () => {});
  };
  return h("div.command", code, h("button", { type: "button", onclick: copy }, "Copy"));
}

function graphSection(stored, inputs) {
  const nodes = stored.map(([line, isCulprit, op, reads, writes]) => ({ line, isCulprit, op, reads, writes }));
  const lines = nodes.map(({ line, isCulprit }) => h(isCulprit ? "li.culprit" : "li",
    h("code", withWholeNumbers(line)), isCulprit && h("span.chip.loud", "to blame")));
  const constants = present(inputs).filter((input) => input.const).map((input) => input.name);
  return [h("h3", `Graph of ${countOf(nodes.length, "node")}`), h("div.graph", graphDrawing(nodes, constants), h("ol.nodes", lines))];
}

function detailSections({ repro, detail, nodes, run, blame }) {
  const { attrs = {}, inputs = [], source = {}, mismatch, stderr } = detail ?? {};
  const attributes = Object.entries(attrs).map(([name, value]) => [name, h("code", withWholeNumbers(value))]);
  return [
    blame && [h("h3", "Where the fault lies"), h("p", { id: "blame" }, blame)],
    nodes && graphSection(nodes, inputs),
    mismatch && mismatchSection(mismatch),
    h("h3", "Reproduce"), commandBox(repro),
    attributes.length && [h("h3", "Attributes"), definitions(attributes)],
    inputs.length && [h("h3", run ? `Inputs of ${run}` : "Inputs"), inputsTable(inputs)],
    stderr && [h("h3", "stderr"), h("pre", stderr)],
    sourceSection(source),
  ];
}

function agreementNotice(item) {
  const labels = agreeingAgainstGolden(item);
  return labels && h("p.notice",
    h("b", "All runtimes that answered agree with each other against the golden: "),
    `${labels.join(", ")}. Check the case and the operator's definition before you file a bug.`);
}

async function resultSections(row) {
  const verdict = rowVerdict[row];
  const backend = backends[rowBackend[row]];
  const stored = await detailOf(row);
  const message = stored?.message ?? wholeMessage(row);
  return [
    h("h3.verdict", badge(verdict.status, verdict.text), ` on ${backend.label}`, h("small", backend.version)),
    message && h("pre", withWholeNumbers(message)),
    verdict.status === "fail" && agreementNotice(rowCase[row]),
    h("div.inline", definitions([
      ["Fails in", stored?.run],
      ["Severity", index.severities[verdict.severity]],
      ["Opset", String(verdict.opset)],
      ["Route", verdict.route],
      ["Note", verdict.note],
      ["Device", verdict.device],
      ["Precision", backend.options.precision],
      ["Relative L2 error", rowError[row] !== null && formatError(rowError[row])],
      ["Worst element", rowUlp[row] !== null && `${formatUlp(rowUlp[row])} ULP`],
      ["Unjudged", rowUnjudged[row] > 0 && countOf(rowUnjudged[row], "element")],
      ["Baseline", index.changes[verdict.change] ?? verdict.change],
      ["It expects", verdict.expected],
      ["Reason", verdict.reason],
      ["Flaky", verdict.flaky && "repeats disagree; this is the worst"],
      ["Incident", rowExtra.get(row)?.incident],
    ])),
    stored && detailSections(stored),
    verdict.failing && !stored && h("p.notice",
      "This failure's details were left out to keep the page small. They are in results.jsonl."),
  ];
}

async function casePanel(state) {
  const close = h("form", { method: "dialog" }, h("button", "Close"));
  const head = h("div.panel-head", h("h2", { id: "case-title" }, h("code", state.case)), close);
  const item = caseIds.indexOf(state.case);
  if (item < 0) return [head, h("p.empty", "This run has no such case.")];
  const rows = rowsOf(item);
  const fallback = rows.find((row) => rowVerdict[row].failing) ?? rows[0];
  const shown = state.on ? rows.find((row) => backends[rowBackend[row]].label === state.on) : fallback;
  const { ops, dtypes, tags } = caseFacets[item];
  const tabs = rows.map((row) => h("a",
    { href: linkToResult(row), title: rowVerdict[row].text, "aria-current": row === shown && "true" },
    badge(rowVerdict[row].status, backends[rowBackend[row]].label)));
  return [
    head,
    h("p.setup", h("b", ops.join(", ")), [...dtypes, ...tags].map((word) => h("span.chip", word))),
    h("nav.verdicts", { "aria-label": "This case on each backend" }, tabs),
    shown === undefined ? h("p.empty", `This case has no result on ${state.on}.`) : await resultSections(shown),
  ];
}
