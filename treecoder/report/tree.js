const nodes = new Map(index.tree.map(([code, parent, title]) => [code, { code, parent, title }]));
const children = Map.groupBy(nodes.values(), (node) => node.parent);
const BLOCK_DEPTH = 2;

const isBillable = (code) => {
  const [category, ending = ""] = code.split(".");
  return index.billable[category]?.split(",").includes(ending) ?? false;
};
const pathTo = (code) => (nodes.has(code) ? [...pathTo(nodes.get(code).parent), code] : []);

/** The traced refusals that bear on a code, by the depth at which they leave its path. */
function rejectedBeside(item, rejected) {
  const path = pathTo(item.node ?? item.code);
  const found = new Map();
  for (const verdict of item.node ? [] : rejected) {
    const other = pathTo(verdict.code);
    const depth = other.findIndex((code, at) => code !== path[at]);
    const [from, to] = verdict.about ?? [0, 0];
    const isSameWords = item.spans.some(([start, end]) => start < to && from < end);
    const isSibling = !verdict.about && depth === other.length - 1;
    if (depth >= 0 && (isSameWords || isSibling || depth >= BLOCK_DEPTH)) found.set(verdict.code, { ...verdict, depth });
  }
  return Map.groupBy([...found.values()].sort((a, b) => b.score - a.score), (verdict) => verdict.depth);
}

function branch(code, ...more) {
  const name = /^\d+$/.test(code) ? `Ch. ${code}` : code.replace("procedure:", "");
  return make("div", { className: "branch" }, make("code", {}, name), span("", nodes.get(code).title, ...more));
}

function folded(className, summary, branches, open = false) {
  return branches.length > 0 && make("details", { className, open }, make("summary", {}, summary), branches);
}

/** The way from the chapter down to a code. Each step lists what the judge rejected there, and what else was left. */
function drawPath(item, rejected) {
  const beside = rejectedBeside(item, rejected);
  const steps = pathTo(item.node ?? item.code).map((code, depth) => {
    const verdicts = beside.get(depth) ?? [];
    const shown = new Set([code, ...verdicts.map((verdict) => verdict.code)]);
    const left = children.get(nodes.get(code).parent).filter((node) => !shown.has(node.code));
    const refusals = verdicts.map((verdict) =>
      branch(verdict.code, span("why", ` ${verdict.score.toFixed(2)} ${verdict.reason ?? ""}`)),
    );
    return make(
      "li",
      {},
      branch(code),
      folded("rejected", `${refusals.length} rejected`, refusals, refusals.length <= 3),
      folded("left", `${left.length} not taken`, left.map((node) => branch(node.code))),
    );
  });
  return steps.length > 0 && make("ol", { className: "path", ariaLabel: "Path through the tree" }, steps);
}
