// The note's text, with its evidence marked.

/** The marked stretches in order, as `{element, start, end}`. */
let marks = [];
/** Offsets count code points, as Python does, and not UTF-16 units. */
let characters = [];

const overlaps = (spans, from, to) => spans.some(([start, end]) => start < to && from < end);
const marksIn = (spans) => marks.filter(({ start, end }) => overlaps(spans, start, end)).map((each) => each.element);
const quoted = ([start, end]) => characters.slice(start, end).join("");

function drawText() {
  const documents = view.note.documents.map(({ about, text }) => ({ about, own: Array.from(text) }));
  characters = documents.flatMap(({ own }) => own);
  marks = [];
  let start = 0;
  fill(
    byId("text"),
    documents.map(({ about, own }) => [
      about.length > 0 && make("h3", {}, about.join(" · ")),
      make("div", { className: "document", dir: "auto" }, pieces(start, (start += own.length))),
    ]),
  );
}

/** Cut a document wherever evidence begins or ends. */
function pieces(first, last) {
  const edges = view.given.flatMap((item) =>
    item.spans.flatMap(([start, end]) => (first <= start && end <= last ? [[start, 1, item], [end, -1, item]] : [])),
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
  const next = () => pick(items[(items.findIndex((item) => item.key === picked()?.key) + 1) % items.length].key, false);
  const describe = (item) => [
    item.text ?? `${item.code} ${item.description}`,
    ...item.reasons.filter(({ spans }) => !spans.length || overlaps(spans, start, end)).map(({ text }) => `    ${text}`),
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

function lightEvidence() {
  const spans = picked()?.spans ?? [];
  for (const { element, start, end } of marks) element.classList.toggle("picked", overlaps(spans, start, end));
}

function showMark(element) {
  element?.focus({ preventScroll: true });
  element?.scrollIntoView({ block: "center" });
}

function nextEvidence() {
  const own = marksIn(picked()?.spans ?? []);
  showMark(own[(own.indexOf(document.activeElement) + 1) % own.length]);
}
