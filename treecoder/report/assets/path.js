// The way from the chapter down to a code. Any other code on it can take that code's place.

const BLOCK_DEPTH = 2;

/** The traced refusals that bear on an item, by the depth at which they leave its path. */
function rejectedBeside(item, path) {
  const found = new Map();
  for (const verdict of view.note.rejected[item.kind] ?? []) {
    const other = pathTo(nodeOf({ kind: item.kind, code: verdict.code }));
    const depth = other.findIndex((node, at) => node !== path[at]);
    const isSameWords = verdict.about && overlaps(item.spans, ...verdict.about);
    const isSibling = !verdict.about && depth === other.length - 1;
    if (depth >= 0 && (isSameWords || isSibling || depth >= BLOCK_DEPTH)) {
      found.set(verdict.code, { ...verdict, depth, node: other.at(-1) });
    }
  }
  return Map.groupBy(
    [...found.values()].sort((a, b) => b.score - a.score),
    (verdict) => verdict.depth,
  );
}

/** A node's code and title, and an arrow if it has more below it. */
function nodeLine(node, ...more) {
  const isChapter = node.tree.system === "ICD-10-CM" && /^\d+$/.test(node.code);
  const code = make("code", {}, isChapter ? `Ch. ${node.code}` : node.code);
  return [code, span("", node.title, more), span("arrow", !isBillable(node) && "›")];
}

/** A billable code replaces the item, and a heading opens in the tree. */
function branch(node, item, ...more) {
  const title = isBillable(node)
    ? item.code
      ? `Replace ${item.code} with ${node.code}`
      : `Add ${node.code}`
    : "Open in the tree";
  const isOwn = node.code === item.code && isBillable(node);
  const properties = isOwn ? { disabled: true } : { title, onclick: () => take(node, item) };
  return button({ className: "branch", ...properties }, nodeLine(node, more));
}

/** Each step lists what the judge rejected there, and what else was left. */
function drawPath(item) {
  const path = pathTo(nodeOf(item));
  const beside = rejectedBeside(item, path);
  const folded = (className, summary, branches, open) =>
    branches.length > 0 &&
    make("details", { className, open }, make("summary", {}, `${branches.length} ${summary}`), branches);
  const steps = path.map((node, depth) => {
    const verdicts = beside.get(depth) ?? [];
    const left = choicesAt(node.parent, node, ...verdicts.map((verdict) => verdict.node)).map((other) =>
      branch(other, item),
    );
    const refusals = verdicts.map(({ node, score, reason }) =>
      branch(node, item, span("why", ` ${score.toFixed(2)} ${reason ?? ""}`)),
    );
    return make(
      "li",
      {},
      branch(node, item),
      folded("rejected", "rejected", refusals, refusals.length <= 3),
      folded("left", "not taken", left, false),
    );
  });
  return steps.length > 0 && make("ol", { className: "path", ariaLabel: "Path through the tree" }, steps);
}
