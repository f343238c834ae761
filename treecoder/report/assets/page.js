// What the reviewer can do, and the keys and buttons that do it.

function showNote(listing) {
  if (!listing) return;
  markRow(listing, view.listing);
  Object.assign(view, { listing, note: readBlock(`note-${listing.number}`), cursor: null, isOpen: false });
  view.given = givenItems(view.note);
  const warning = [
    !listing.complete && `This note FAILED and was not coded. ${view.note.error ?? ""}`,
    listing.truncated && "The search reached its limit on questions, so codes may be missing.",
    view.note.notice,
  ]
    .filter(Boolean)
    .join(" ");
  Object.assign(byId("warning"), { textContent: warning, hidden: !warning });
  fill(byId("title"), span("", listing.id), compared([listing]));
  byId("signature").textContent = view.note.signature;
  say("");
  closeFinder();
  showList(false);
  drawText();
  drawCodes();
  drawProgress();
  byId("reading").scrollTop = byId("codes").scrollTop = 0;
}

function drawProgress() {
  const { listing } = view;
  const reviewed = `${finished.size.toLocaleString("en")} of ${listings.length.toLocaleString("en")} reviewed`;
  fill(byId("progress"), reviewed, !record.isSaved() && [" ", tag("miss", "not saved")]);
  fill(byId("decided"), span("", decidedWords(listing)), finished.has(listing) && tag("hit", "reviewed"), shortcuts());
  byId("finish").disabled = finished.has(listing) || (!listing.complete && !undecided(listing).length);
  byId("finish").textContent = required(listing).length ? "Accept the rest" : "Accept as it is";
  byId("previous").disabled = !neighbour(listing.number, -1);
  byId("next").disabled = !neighbour(listing.number, 1);
  byId("undo").disabled = !record.past.length;
  byId("redo").disabled = !record.undone.length;
}

function drawListings(some) {
  some.forEach(drawRow);
  filterRows(some);
}

record.onchange = (numbers) => {
  remember(numbers);
  drawListings(numbers.map((number) => listings[number]));
  drawCodes();
  drawProgress();
};

// Decisions

function edit(label, entry) {
  record.change(label, [[view.listing.number, entry]]);
  say(label);
}

function decide(item, isAccepted) {
  const verb = isAccepted === undefined ? "Took back the decision on" : isAccepted ? "Accepted" : "Rejected";
  edit(`${verb} ${item.code}.`, withDecision(entryOf(view.listing), item, isAccepted));
}

/** Go on only to a code that needs a decision, so that a press too many decides nothing. */
function decidePicked(isAccepted) {
  const item = picked();
  if (!item || !isDecidable(item)) return;
  const next = view.items.slice(view.items.indexOf(item) + 1).find(isRequired);
  decide(item, isAccepted);
  pick(next?.key ?? null);
}

/** Add a code, in place of another if one is given. */
function enter(fresh, old) {
  const named = `${fresh.code} ${nodeOf(fresh).title}`;
  if (old?.code && old.code !== fresh.code)
    edit(`Replaced ${old.code} with ${named}.`, withReplacement(view.listing, old, fresh));
  else edit(`Added ${named}.`, withDecision(entryOf(view.listing), fresh, true));
  pick(keyOf(fresh));
}

function makePrincipal(item) {
  if (item && isDecidable(item)) edit(`Made ${item.code} principal.`, withPrincipal(entryOf(view.listing), item));
}

function setPoa(item, flag) {
  edit(`Set present on admission to ${flag} for ${item.code}.`, withPoa(entryOf(view.listing), item, flag));
}

/** It stays on the note, so that a second press can never reach one that nobody has seen. */
function acceptRest() {
  const { listing } = view;
  const left = undecided(listing).length;
  if (finished.has(listing)) return;
  if (!listing.complete && !left) return say("This note failed. Add its codes before it can go into the gold.", "bad");
  edit(left ? `Accepted ${count(left, "code")}.` : "Accepted the note with no codes.", withRestAccepted(listing));
}

/** After an undo or a redo, show the note that it changed. */
function showMoved(verb, action) {
  if (!action) return;
  const [{ number }, other] = action.changes;
  if (!other && number !== view.listing.number) showNote(listings[number]);
  say(`${verb}: ${action.label}`);
}

// Files

function saveReview() {
  download("review.json", reviewText());
  record.change("", [], true);
  say(`Saved every decision on ${count(sum(listings, isBegun), "note")} as review.json.`);
}

function exportGold() {
  const done = listings.filter((listing) => finished.has(listing));
  if (!done.length) return say("No note is reviewed yet. Decide on each of a note's codes, or accept the rest.", "bad");
  download("reviewed-gold.jsonl", done.map(goldLine).join(""));
  const begun = sum(listings, (listing) => isBegun(listing) && !finished.has(listing));
  say(
    `Exported ${count(done.length, "note")} as reviewed-gold.jsonl.${begun ? ` It leaves out ${count(begun, "unfinished note")}.` : ""}`,
  );
}

/** The file takes the place of the whole record, and is never mixed with it. */
async function openReview({ target }) {
  const [file] = target.files;
  try {
    insist(file.size <= LARGEST_REVIEW);
    const entries = readReview(await file.text());
    insist(
      record.isSaved() || confirm("Opening this review replaces decisions that you have not saved. Open it?"),
      "It was not opened.",
    );
    const label = `Opened the review of ${count(
      sum(entries, (entry) => entry !== BLANK),
      "note",
    )}.`;
    record.change(label, [...entries.entries()], true);
    say(label);
  } catch (error) {
    say(`${error instanceof Refusal ? error.message : "That file could not be read."} Nothing has changed.`, "bad");
  }
  target.value = "";
}

// Keys and buttons

const stepNote = (step) => showNote(neighbour(view.listing.number, step));
const undo = () => showMoved("Undone", record.undo());
const redo = () => showMoved("Redone", record.redo());

const MOVES = {
  j: () => stepCode(1),
  k: () => stepCode(-1),
  n: () => stepNote(1),
  p: () => stepNote(-1),
  e: () => showMention(view.mention + 1),
};
/** Holding one of these down does not repeat it. */
const ACTIONS = {
  a: () => decidePicked(true),
  r: () => decidePicked(false),
  x: () => picked() && picked().group !== "query" && startReplacing(picked()),
  m: () => makePrincipal(picked()),
  d: acceptRest,
  c: () => byId("added").focus(),
  u: undo,
  y: redo,
  s: saveReview,
  "/": () => (showList(true), byId("filter").focus()),
};

function actionFor({ key, target, repeat, shiftKey, ctrlKey, metaKey, altKey }) {
  const [letter, isTyping] = [key.toLowerCase(), target.matches("input, select")];
  if (ctrlKey || metaKey) return { s: saveReview, z: !(isTyping && target.value) && (shiftKey ? redo : undo) }[letter];
  if (key === "Escape") return () => (closeFinder(), showList(false), isTyping && target.blur());
  if (key === "Enter" && target.id === "filter") return () => (showNote(neighbour(-1, 1)), target.blur());
  if (isTyping || altKey) return null;
  // "D64.9" is a code, wherever the focus is, and not the key for accepting the rest.
  if (shiftKey && /^[a-z]$/.test(letter)) return void byId("added").focus();
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  const stepper = target.closest("nav") ? stepNote : target.closest("aside") && stepCode;
  return step && stepper ? () => stepper(step) : (MOVES[letter] ?? (!repeat && ACTIONS[letter]));
}

document.onkeydown = (event) => {
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
};

// The first click of a double click may move or toggle what is under the pointer, so the second is dropped.
const dropSecondClick = (event) =>
  event.detail > 1 && !event.target.closest(".repeats, mark") && event.stopPropagation();
addEventListener("click", dropSecondClick, { capture: true });
addEventListener("beforeunload", (event) => record.isSaved() || event.preventDefault());

for (const [id, onclick] of Object.entries({
  menu: () => showList(!byId("list").matches(".shown")),
  open: () => byId("file").click(),
  export: exportGold,
  save: saveReview,
  previous: MOVES.p,
  next: MOVES.n,
  finish: acceptRest,
  undo,
  redo,
  browse: () => browse(),
  close: closeFinder,
}))
  byId(id).onclick = onclick;
byId("file").onchange = openReview;
byId("documents").onchange = goToDocument;
byId("filter").oninput = byId("showing").onchange = () => (filterRows(), drawProgress());
byId("adding").onsubmit = (event) => (event.preventDefault(), takeActive());
byId("found").onmousedown = (event) => event.preventDefault(); // the focus stays in the box, so typing is never taken for keys
Object.assign(byId("added"), { oninput: search, onkeydown: onFinderKey });

recall();
drawList();
drawListings(listings);
showNote(listings[0]);
