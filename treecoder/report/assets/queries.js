// Answering a question that the result asks of the note's author.

/** The code that has replaced the one in question. If the question is of no code, the option that was accepted. */
function answerTo({ kind, options, replaces }) {
  if (replaces) return replacementFor(view.listing, { kind, code: replaces });
  return options.map(({ code }) => decisionOn(entryOf(view.listing), { kind, code })).find((each) => each?.accepted);
}

/** Choosing an option replaces the code in question, or the answer that was chosen before. */
function answers(query) {
  const current = answerTo(query) ?? { kind: query.kind, code: query.replaces };
  const isListed = !query.replaces || [query.replaces, ...query.options.map(({ code }) => code)].includes(current.code);
  // These options would undo the other change, such as a side that was chosen for a question on the stage.
  if (!isListed)
    return make(
      "div",
      { className: "tools" },
      button({ onclick: () => startReplacing(current) }, `Replace ${current.code}…`),
    );
  return [
    query.spans.length > 1 && make("div", { className: "tools" }, mentionButton(query)),
    query.options.map(({ code, description }) => {
      const node = nodeOf({ kind: query.kind, code });
      return node
        ? branch(node, current, code === current.code && [" ", tag("hit", "chosen")])
        : make("p", {}, description);
    }),
  ];
}
