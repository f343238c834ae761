// An item's card: its line, its tags, and what it shows when it is open.

function drawCard(item) {
  const isOpen = item.key === picked()?.key;
  const decided = decisionOn(entryOf(view.listing), item)?.accepted;
  const choice = (className, label, sign, value) =>
    button(
      {
        className,
        name: `${label} ${item.key}`,
        title: label,
        ariaLabel: `${label} ${item.code}`,
        ariaPressed: String(decided === value),
        onclick: () => decide(item, decided === value ? undefined : value),
      },
      sign,
    );
  const head = button(
    { className: "pick", name: item.key, ariaExpanded: String(isOpen), onclick: () => pick(isOpen ? null : item.key) },
    make("code", {}, item.group === "query" ? (item.replaces ?? "?") : item.code),
    span(
      "name",
      item.text ?? item.description,
      " ",
      item.group === "query" ? answerTo(item) && tag("hit", `now ${answerTo(item).code}`) : tagsOf(item),
    ),
    span("score", item.score?.toFixed(2)),
  );
  const card = make(
    "div",
    { className: `item ${item.group} ${item.kind}` },
    head,
    isDecidable(item) && [choice("yes", "Accept", "✓", true), choice("no", "Reject", "✕", false)],
    isOpen && make("div", { className: "detail" }, item.group === "query" ? answers(item) : detail(item)),
  );
  card.classList.toggle("picked", isOpen);
  if (decided !== undefined) card.classList.add(decided ? "accepted" : "refused");
  cards.set(item.key, card);
  return card;
}

function tagsOf(item) {
  const { listing } = view;
  const { gold } = listing.kinds[item.kind];
  const verdict = item.group === "missed" ? "miss" : gold?.includes(item.code) ? "hit" : "false";
  const [poa, replaces] = [poaOf(listing, item.code), decisionOn(entryOf(listing), item)?.replaces];
  // The reason for an indicator needs no tag beside the indicator's own.
  const actions = new Set(
    item.reasons.filter(({ guideline }) => guideline !== "Appendix I").map(({ action }) => action),
  );
  if (item.group === "dropped") actions.delete("dropped");
  return [
    item.code && item.code === principalOf(listing, item.kind) && tag("first", "principal"),
    gold && isRequired(item) && tag(verdict, verdict),
    item.severity && tag("effect", item.severity, "With the codes as they were reported"),
    item.hcc?.map((category) => tag("effect", `HCC ${category}`)),
    isKept(item) &&
      takesPoa(listing, item) &&
      tag(poa === "Y" ? "" : "miss", `POA ${poa ?? "?"}`, `Present on admission: ${POA[poa] ?? "not set"}`),
    item.status && tag("", item.status),
    replaces && tag("", `replaces ${replaces}`),
    item.group === "added" && !isCode(item) && tag("false", "not billable"),
    isKept(item) && view.note.queries.some((query) => query.replaces === item.code) && tag("miss", "question"),
    [...actions].map((action) => tag(action === "flagged" ? "miss" : "", `${action} by rule`)),
  ];
}

function detail(item) {
  const rank = view.listing.kinds.diagnoses.ranked.indexOf(item.code);
  return [
    item.reasons.map(drawReason),
    rank > 0 && make("p", { className: "why" }, `Candidate ${rank + 1} for the principal diagnosis.`),
    !item.spans.length && make("p", { className: "why" }, "No words of the note are tied to this code."),
    make("div", { className: "tools" }, tools(item)),
    drawPath(item),
  ];
}

/** A reason that is true of only some mentions leads to each of them. */
function drawReason({ action, text, guideline, spans }) {
  const quotes = spans.map((own) =>
    button({ className: "quote", onclick: () => showMention(mentionAt(picked(), ...own)) }, quoted(own)),
  );
  const source = guideline && span("why", ` Guideline ${guideline}`);
  return make(
    "p",
    { className: "reason" },
    make("b", {}, `${action}: `),
    text,
    source,
    quotes.length > 0 && span("quotes", quotes),
  );
}

function mentionButton({ spans }) {
  const properties = {
    name: "mention",
    className: "repeats",
    title: "Show the next mention",
    onclick: () => showMention(view.mention + 1),
  };
  return spans.length > 1 && button(properties, `Mention ${view.mention + 1} of ${spans.length} ›`);
}

function tools(item) {
  const { listing } = view;
  const tool = (words, onclick, properties) => button({ name: `${words} ${item.key}`, onclick, ...properties }, words);
  const isFirst = item.code === principalOf(listing, item.kind);
  const flags = Object.entries(POA).map(([flag, title]) =>
    tool(flag, () => setPoa(item, flag), { title, ariaPressed: String(poaOf(listing, item.code) === flag) }),
  );
  return [
    mentionButton(item),
    tool(item.code ? "Replace…" : "Find a code…", () => startReplacing(item)),
    isDecidable(item) && tool("Make principal", () => makePrincipal(item), { disabled: isFirst }),
    isKept(item) &&
      takesPoa(listing, item) &&
      make("span", { role: "group", ariaLabel: "Present on admission" }, "POA", flags),
  ];
}
