// The note's text, with its evidence marked.

/** The marked stretches in order, as `{element, start, end}`. */
let marks = [];
/** Offsets count code points, as Python does, and not UTF-16 units. */
let characters = [];

const overlaps = (spans, from, to) => spans.some(([start, end]) => start < to && from < end);
const mentionAt = (item, start, end) =>
  Math.max(
    0,
    item.spans.findIndex((each) => overlaps([each], start, end)),
  );
const quoted = ([start, end]) => characters.slice(start, end).join("");

function drawText() {
  const documents = view.note.documents.map(({ about, text }) => ({ about, own: Array.from(text) }));
  characters = documents.flatMap(({ own }) => own);
  marks = [];
  let start = 0;
  const body = (own) => make("div", { className: "document", dir: "auto" }, pieces(start, (start += own.length)));
  fill(
    byId("text"),
    documents.map(({ about, own }) => make("section", {}, about && make("h3", {}, about), body(own))),
  );
  const titles = [count(documents.length, "document"), ...documents.map(({ about }) => about)];
  fill(
    byId("documents"),
    titles.map((title) => make("option", {}, title)),
  ).hidden = documents.length < 2;
}

/** Cut a document wherever evidence begins or ends. */
function pieces(first, last) {
  const edges = view.given.flatMap((item) =>
    item.spans.flatMap(([start, end]) =>
      first <= start && end <= last
        ? [
            [start, 1, item],
            [end, -1, item],
          ]
        : [],
    ),
  );
  const depths = new Map(view.given.map((item) => [item, 0]));
  const found = [];
  let from = first;
  for (const [to, change, item] of edges.sort((a, b) => a[0] - b[0])) {
    const covering = view.given.filter((each) => depths.get(each) > 0);
    if (from < to) found.push(covering.length ? mark(from, to, covering) : quoted([from, to]));
    depths.set(item, depths.get(item) + change);
    from = to;
  }
  return [...found, quoted([from, last])];
}

/** Picking it again shows its next code. */
function mark(start, end, items) {
  const next = () => {
    const item = items[(items.findIndex(({ key }) => key === picked()?.key) + 1) % items.length];
    openCard(item.key, mentionAt(item, start, end));
  };
  const describe = (item) => [
    item.text ?? `${item.code} ${item.description}`,
    ...item.reasons
      .filter(({ spans }) => !spans.length || overlaps(spans, start, end))
      .map(({ text }) => `    ${text}`),
  ];
  const element = make(
    "mark",
    {
      className: items.some((item) => item.group === "reported") ? "" : "aside",
      title: items.flatMap(describe).join("\n"),
      role: "button",
      tabIndex: 0,
      onclick: next,
      onkeydown: (event) => ["Enter", " "].includes(event.key) && (event.preventDefault(), next()),
    },
    quoted([start, end]),
  );
  marks.push({ element, start, end });
  return element;
}

function goToDocument({ target }) {
  byId("text").children[target.selectedIndex - 1]?.scrollIntoView();
  target.selectedIndex = 0;
  target.blur();
}

/** Light the picked item's mentions, and ring the current one if it has others. */
function lightMentions() {
  const spans = picked()?.spans ?? [];
  for (const { element, start, end } of marks) {
    element.classList.toggle("picked", overlaps(spans, start, end));
    element.classList.toggle("current", spans.length > 1 && overlaps([spans[view.mention]], start, end));
  }
}

const scrollToMention = () =>
  byId("text")
    .querySelector(picked().spans.length > 1 ? ".current" : ".picked")
    ?.scrollIntoView({ block: "center" });

function showMention(number) {
  if (!picked()?.spans.length) return;
  view.mention = number % picked().spans.length;
  drawCodes();
  scrollToMention();
}
