const GROUPS = {
  reported: "Reported",
  procedure: "Procedures",
  missed: "In the gold, not reported",
  added: "Added in review",
  dropped: "Set aside",
  runner: "Below the threshold",
  undone: "Procedures not reported",
};

/** What is on the screen: a note's number, listing and data, its codes of every group, and the one picked. */
const view = { number: 0, listing: null, note: null, items: [], picked: null };

// The list of notes

const entries = index.notes.map((listing, number) =>
  make(
    "button",
    { type: "button", tabIndex: -1, className: listing.complete ? "" : "failed", onclick: () => showNote(number) },
    span("id", listing.id),
    span("tally", listing.complete ? count(listing.codes.length, "code") : "failed"),
  ),
);

function filterNotes() {
  const wanted = byId("filter").value.trim().toUpperCase();
  const bare = (code) => code.replace(".", "");
  const fits = { all: () => true, open: (note) => !review.isDone(note), failed: (note) => !note.complete };
  index.notes.forEach((listing, number) => {
    const hasCode = () => review.required(listing).some((code) => bare(code).startsWith(bare(wanted)));
    const isFound = listing.id.toUpperCase().includes(wanted) || hasCode();
    entries[number].hidden = !(isFound && fits[byId("showing").value](listing));
  });
}

function stepNote(step, from = view.number) {
  let number = from + step;
  while (entries[number]?.hidden) number += step;
  if (entries[number]) showNote(number);
}

function compared(listings) {
  const scored = listings.filter((listing) => listing.gold);
  if (!scored.length) return [];
  const sum = (measure) => scored.reduce((total, listing) => total + measure(listing), 0);
  const hits = sum(({ codes, gold }) => codes.filter((code) => gold.includes(code)).length);
  return [
    span("tag hit", count(hits, "hit")),
    span("tag miss", count(sum(({ gold }) => gold.length) - hits, "miss", "misses")),
    span("tag false", `${(sum(({ codes }) => codes.length) - hits).toLocaleString("en")} false`),
  ];
}

function showTotals() {
  const failed = index.notes.filter((listing) => !listing.complete).length;
  const totals = [span("", `${count(index.notes.length, "note")} · ${index.system} ${index.release}`)];
  if (failed) totals.push(span("tag false", `${failed.toLocaleString("en")} failed`));
  const absent = index.withoutResult;
  if (absent.count) totals.push(span("tag false", `${count(absent.count, "note")} with no result: ${absent.ids}`));
  fill(byId("totals"), [...totals, ...compared(index.notes)]);
}

// One note

function itemsOf(note, listing) {
  const found = [
    ...note.codes.map((code) => ({ ...code, group: "reported" })),
    ...note.dropped.map((code) => ({ ...code, group: "dropped" })),
    ...note.runnersUp.map((code) => ({ ...code, group: "runner" })),
    ...note.procedures,
  ];
  const ensure = (code, group) => {
    const known = found.find((item) => item.code === code && !item.node);
    if (!known) found.push({ code, group, description: nodes.get(code)?.title ?? "", spans: [], reasons: [] });
    else if (group === "missed" && known.group !== "reported") known.group = group;
  };
  for (const code of listing.gold ?? []) ensure(code, "missed");
  for (const code of review.accepted(listing)) ensure(code, "added");
  const items = Object.keys(GROUPS).flatMap((group) => found.filter((item) => item.group === group));
  return items.map((item) => ({ ...item, marks: [] }));
}

function showNote(number) {
  const hadFocus = byId("notes").contains(document.activeElement);
  Object.assign(entries[view.number], { ariaCurrent: null, tabIndex: -1 });
  Object.assign(entries[number], { ariaCurrent: "true", tabIndex: 0 }).scrollIntoView({ block: "nearest" });
  if (hadFocus) entries[number].focus();
  const [listing, note] = [index.notes[number], readBlock(`note-${number}`)];
  Object.assign(view, { number, listing, note, items: itemsOf(note, listing), picked: null });

  fill(byId("title"), [span("", listing.id), ...compared([listing])]);
  const cut = note.truncated ? "The search reached its limit on questions, so codes may be missing." : "";
  tell("warning", listing.complete ? cut || (note.notice ?? "") : `This note FAILED and was not coded. ${note.error ?? ""}`);
  tell("signature", note.signature);
  drawText();
  drawCodes();
  byId("reading").scrollTop = byId("codes").scrollTop = 0;
  showReview([number]);
}

/** Cut the text wherever evidence begins or ends. Offsets count code points, as Python does, not UTF-16 units. */
function drawText() {
  const characters = Array.from(view.note.text);
  const edges = view.items.flatMap((item) => item.spans.flatMap(([start, end]) => [[start, 1, item], [end, -1, item]]));
  const depths = new Map(view.items.map((item) => [item, 0]));
  const pieces = [];
  let from = 0;
  for (const [to, change, item] of edges.sort((a, b) => a[0] - b[0])) {
    const covering = view.items.filter((each) => depths.get(each) > 0);
    const words = characters.slice(from, to).join("");
    if (words) pieces.push(covering.length ? mark(words, covering) : words);
    depths.set(item, depths.get(item) + change);
    from = to;
  }
  fill(byId("text"), [...pieces, characters.slice(from).join("")]);
}

function mark(words, items) {
  const next = () => pick(items[(items.indexOf(view.picked) + 1) % items.length], element);
  const element = make(
    "mark",
    {
      className: ["reported", "procedure"].includes(items[0].group) ? "" : "aside",
      title: items.map((item) => `${item.code} ${item.description}`).join("\n"),
      role: "button",
      tabIndex: 0,
      onclick: next,
      onkeydown: (event) => ["Enter", " "].includes(event.key) && (event.preventDefault(), next()),
    },
    words,
  );
  for (const item of items) item.marks.push(element);
  return element;
}

function drawCodes() {
  const parts = [];
  for (const [group, items] of Map.groupBy(view.items, (item) => item.group)) {
    parts.push(make("h3", {}, `${GROUPS[group]} (${items.length})`), ...items.map(drawItem));
  }
  const none = view.listing.complete ? "No code was reported." : "The note failed, so its codes are unknown.";
  fill(byId("codes"), view.note.codes.length ? parts : [make("p", { className: "none" }, none), ...parts]);
}

function tagsOf(item) {
  const { gold } = view.listing;
  const rank = item.group === "reported" ? view.note.principal.indexOf(item.code) : -1;
  const verdict = item.group === "missed" ? "miss" : gold?.includes(item.code) ? "hit" : "false";
  return [
    gold && ["reported", "missed"].includes(item.group) && span(`tag ${verdict}`, verdict),
    (rank === 0 || (item.group === "procedure" && item.code === view.note.procedures[0].code)) && span("tag first", "principal"),
    item.status && item.status !== "present" && span("tag", item.status),
    ...[...new Set(item.reasons.map((reason) => reason.action))]
      .filter((action) => action !== "dropped" || item.group !== "dropped")
      .map((action) => span(`tag ${action === "flagged" ? "miss" : ""}`, action)),
  ];
}

function drawItem(item) {
  const choice = (className, label, sign, value) =>
    make("button", { type: "button", className, title: label, ariaLabel: `${label} ${item.code}`, onclick: () => decide(item, value) }, sign);
  item.button = make(
    "button",
    { type: "button", className: "pick", ariaExpanded: "false", onclick: () => pick(view.picked === item ? null : item) },
    make("code", {}, item.code),
    span("name", item.description, " ", tagsOf(item)),
    span("score", item.score?.toFixed(2)),
  );
  item.isDecidable = ["reported", "missed"].includes(item.group) || (!item.node && isBillable(item.code));
  item.choices = item.isDecidable ? [choice("yes", "Accept", "✓", true), choice("no", "Reject", "✕", false)] : [];
  item.row = make("div", { className: `item ${item.group}` }, item.button, item.choices);
  return item.row;
}

function drawDetail(item) {
  const rank = view.note.principal.indexOf(item.code);
  const reasons = item.reasons.map(({ action, text, guideline }) =>
    make("p", { className: "reason" }, make("b", {}, `${action}: `), text, guideline && span("why", ` Guideline ${guideline}`)),
  );
  return make(
    "div",
    { className: "detail" },
    reasons,
    rank > 0 && make("p", { className: "why" }, `Candidate ${rank + 1} for the principal diagnosis.`),
    !item.spans.length && make("p", { className: "why" }, "No words of the note are tied to this code."),
    drawPath(item, view.note.rejected),
  );
}

/** Pick a code and show its words. Given the mark that was clicked, the note stays where it is. */
function pick(item, clicked) {
  for (const [each, isPicked] of [[view.picked, false], [item, true]].filter(([each]) => each)) {
    for (const element of [each.row, ...each.marks]) element.classList.toggle("picked", isPicked);
    each.button.ariaExpanded = String(isPicked);
    isPicked ? each.row.append(drawDetail(each)) : each.row.lastChild.remove();
  }
  view.picked = item;
  item?.row.scrollIntoView({ block: "nearest" });
  if (item && !clicked) {
    item.button.focus({ preventScroll: true });
    item.marks[0]?.scrollIntoView({ block: "center" });
  }
}

function stepCode(step) {
  const item = view.items[view.items.indexOf(view.picked) + step];
  if (item) pick(item);
}

function nextEvidence() {
  const marks = view.picked?.marks ?? [];
  const next = marks[(marks.indexOf(document.activeElement) + 1) % marks.length];
  next?.focus();
  next?.scrollIntoView({ block: "center" });
}

// Reviewing

function showReview(changed = entries.keys()) {
  const made = review.of(view.listing);
  for (const { code, row, choices } of view.items) {
    row.classList.toggle("refused", made.get(code) === false);
    choices.forEach((button, at) => (button.ariaPressed = String(made.get(code) === (at === 0))));
  }
  for (const number of changed) {
    const listing = index.notes[number];
    entries[number].dataset.review = review.isDone(listing) ? "done" : review.decisions.has(listing.id) ? "begun" : "";
  }
  const unsaved = review.isSaved() ? "" : " · not saved";
  byId("progress").textContent = `${review.done().length} of ${index.notes.length} reviewed${unsaved}`;
  review.remember();
}

/** Pressing a button again takes the decision back. */
function decide(item, isAccepted) {
  review.decide(view.listing, item.code, review.of(view.listing).get(item.code) === isAccepted ? undefined : isAccepted);
  tell("message", "");
  showReview([view.number]);
}

function decidePicked(isAccepted) {
  if (!view.picked?.isDecidable) return;
  if (review.of(view.listing).get(view.picked.code) !== isAccepted) decide(view.picked, isAccepted);
  stepCode(1);
}

function finishNote() {
  review.acceptRest(view.listing);
  showReview([view.number]);
  const isDone = review.isDone(view.listing);
  tell("message", isDone ? "" : "This note failed. Add its codes before it can go into the gold.");
  if (isDone) stepNote(1);
}

function addCode(event) {
  event.preventDefault();
  const bare = byId("added").value.trim().toUpperCase().replace(".", "");
  const dot = bare.slice(0, 4) in index.billable ? 4 : 3; // ICD-9-CM's E codes have a longer category
  const code = bare.length > dot ? `${bare.slice(0, dot)}.${bare.slice(dot)}` : bare;
  tell("message", isBillable(code) ? "" : `"${code}" is not a billable code in release ${index.release}.`);
  if (!isBillable(code)) return;
  byId("added").value = "";
  review.decide(view.listing, code, true);
  showNote(view.number);
  pick(view.items.find((item) => item.code === code));
}

function save() {
  const [done, begun] = [review.done().length, review.decisions.size];
  if (!done) return tell("message", "No note is reviewed yet. Decide on each of a note's codes, or accept the rest.");
  const href = URL.createObjectURL(new Blob([review.asGold()], { type: "application/jsonl" }));
  make("a", { href, download: "reviewed-gold.jsonl" }).click();
  review.markSaved();
  tell("message", begun > done ? `The file leaves out ${count(begun - done, "note")} with codes still undecided.` : "");
  showReview([]);
}

async function openReview({ target }) {
  const wasUntouched = review.decisions.size === 0;
  try {
    tell("message", `Opened the review of ${count(review.takeIn(await target.files[0].text()), "note")}.`);
    if (wasUntouched) review.markSaved();
  } catch {
    tell("message", "That file is not a review that was saved from these notes. Nothing has changed.");
  }
  target.value = "";
  showNote(view.number);
  showReview();
}

const KEYS = {
  j: () => stepCode(1),
  k: () => stepCode(-1),
  n: () => stepNote(1),
  p: () => stepNote(-1),
  e: nextEvidence,
  a: () => decidePicked(true),
  r: () => decidePicked(false),
  d: finishNote,
  c: () => byId("added").focus(),
  "/": () => byId("filter").focus(),
  s: save,
};

function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.matches("input, select")) {
    if (target.id === "filter" && key === "Enter") stepNote(1, -1);
    if (key === "Escape" || (target.id === "filter" && key === "Enter")) target.blur();
    return;
  }
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  const stepper = target.closest("nav") ? stepNote : target.closest("aside") && stepCode;
  const action = step && stepper ? () => stepper(step) : KEYS[key.toLowerCase()];
  if (!action || (event.repeat && "ards".includes(key))) return;
  event.preventDefault();
  action();
}

byId("filter").oninput = byId("showing").onchange = filterNotes;
byId("adding").onsubmit = addCode;
byId("finish").onclick = finishNote;
byId("save").onclick = save;
byId("open").onclick = () => byId("file").click();
byId("file").onchange = openReview;
document.onkeydown = onKey;
addEventListener("beforeunload", (event) => review.isSaved() || event.preventDefault());

review.recall();
fill(byId("notes"), entries);
showTotals();
showNote(0);
showReview();
