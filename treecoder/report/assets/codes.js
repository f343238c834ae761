// The panel of codes. It is drawn afresh from the record after every change.

const cards = new Map();

function drawCodes() {
  const [panel, focused] = [byId("codes"), document.activeElement.name];
  const top = panel.scrollTop;
  view.items = currentItems();
  cards.clear();
  const empty = kindsOf(view.listing).filter((kind) => !view.listing.kinds[kind].codes.length);
  const none = view.listing.complete ? `No ${empty.join(" or ")} were reported.` : "The note failed, so its codes are unknown.";
  fill(
    panel,
    empty.length > 0 && make("p", { className: "none" }, none),
    [...Map.groupBy(view.items, (item) => item.heading)].map(([heading, items]) => [
      make("h3", {}, `${heading} (${items.length})`),
      items.map(drawCard),
    ]),
  );
  panel.scrollTop = top;
  // A button keeps the focus through a redrawing by its name.
  if (focused) [...panel.querySelectorAll("[name]")].find((each) => each.name === focused)?.focus({ preventScroll: true });
  lightMentions();
}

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
    span("name", item.text ?? item.description, " ", item.group !== "query" && tagsOf(item)),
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
  const actions = new Set(item.reasons.map((reason) => reason.action));
  if (item.group === "dropped") actions.delete("dropped");
  return [
    item.code && item.code === principalOf(listing, item.kind) && tag("first", "principal"),
    gold && isRequired(item) && tag(verdict, verdict),
    item.severity && tag("effect", item.severity, "With the codes as they were reported"),
    item.hcc?.map((category) => tag("effect", /^\d/.test(category) ? `HCC ${category}` : category)),
    poa && tag(poa === "Y" ? "" : "miss", `POA ${poa}`, `Present on admission: ${POA[poa]}`),
    item.status && tag("", item.status),
    replaces && tag("", `replaces ${replaces}`),
    item.group === "added" && !isCode(item) && tag("false", "not billable"),
    view.note.queries.some((query) => query.replaces && query.replaces === item.code) && tag("miss", "question"),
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
  const quotes = spans.map((own) => button({ className: "quote", onclick: () => showMention(mentionAt(picked(), ...own)) }, quoted(own)));
  const source = guideline && span("why", ` Guideline ${guideline}`);
  return make("p", { className: "reason" }, make("b", {}, `${action}: `), text, source, quotes.length > 0 && span("quotes", quotes));
}

function mentionButton({ spans }) {
  const properties = { name: "mention", className: "repeats", title: "Show the next mention", onclick: () => showMention(view.mention + 1) };
  return spans.length > 1 && button(properties, `Mention ${view.mention + 1} of ${spans.length} ›`);
}

function tools(item) {
  const { listing } = view;
  const tool = (words, onclick, properties) => button({ name: `${words} ${item.key}`, onclick, ...properties }, words);
  const isFirst = item.code === principalOf(listing, item.kind);
  const isKept = decisionOn(entryOf(listing), item)?.accepted;
  // A reported code that has no indicator is exempt.
  const takesPoa = item.group === "reported" ? item.code in listing.poa : isKept && Object.keys(listing.poa).length > 0;
  const flags = Object.entries(POA).map(([flag, title]) =>
    tool(flag, () => setPoa(item, flag), { title, ariaPressed: String(poaOf(listing, item.code) === flag) }),
  );
  return [
    mentionButton(item),
    tool(item.code ? "Replace…" : "Find a code…", () => startReplacing(item)),
    isDecidable(item) && tool("Make principal", () => makePrincipal(item), { disabled: isFirst }),
    takesPoa && item.kind === "diagnoses" && make("span", { role: "group", ariaLabel: "Present on admission" }, "POA", flags),
  ];
}

/** Choosing an answer replaces the code in question, or the answer that was chosen before. */
function answers({ kind, options, replaces }) {
  const isChosen = ({ code }) => decisionOn(entryOf(view.listing), { kind, code })?.accepted && code !== replaces;
  const current = { kind, code: options.find(isChosen)?.code ?? replaces };
  return options.map((option) => {
    const node = nodeOf({ kind, code: option.code });
    return node ? branch(node, current, isChosen(option) && [" ", tag("hit", "chosen")]) : make("p", {}, option.description);
  });
}

/** Links to the procedures and the questions, which a long list of diagnoses would hide. */
function shortcuts() {
  return ["Procedures", "Questions"].map((heading) => {
    const items = view.items.filter((item) => item.heading === heading);
    return items.length > 0 && button({ onclick: () => pick(items[0].key) }, `${heading} (${items.length})`);
  });
}

/** Open an item, or with null close it. Its card stays where it is on the screen. */
function openCard(key, mention = 0) {
  const placeOf = () => cards.get(key ?? view.cursor)?.getBoundingClientRect().top;
  const before = placeOf();
  Object.assign(view, { cursor: key ?? view.cursor, isOpen: Boolean(key), mention });
  drawCodes();
  byId("codes").scrollTop += placeOf() - before || 0;
  const card = cards.get(key);
  for (const part of card ? [card, card.firstChild] : []) part.scrollIntoView({ block: "nearest" });
}

/** Open an item, and bring its words into view. */
function pick(key) {
  openCard(key);
  if (!picked()) return;
  if (document.activeElement !== byId("added")) cards.get(key).firstChild.focus({ preventScroll: true });
  scrollToMention();
}

function stepCode(step) {
  const at = view.items.findIndex((item) => item.key === view.cursor);
  const item = view.items[at + (view.isOpen ? step : Math.max(step, 0))];
  if (item) pick(item.key);
}
