// The panel of codes. It is drawn afresh from the record after every change.

const cards = new Map();

function drawCodes() {
  const [panel, focused] = [byId("codes"), document.activeElement.name];
  const top = panel.scrollTop;
  view.items = currentItems();
  cards.clear();
  const empty = kindsOf(view.listing).filter((kind) => !view.listing.kinds[kind].codes.length);
  const none = view.listing.complete
    ? `No ${empty.join(" or ")} were reported.`
    : "The note failed, so its codes are unknown.";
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
  if (focused)
    [...panel.querySelectorAll("[name]")].find((each) => each.name === focused)?.focus({ preventScroll: true });
  lightMentions();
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
