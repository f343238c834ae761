// The record as a saved review, as gold, and in the tab's storage.

const FORMAT = "treecoder review";
const VERSION = 1;
const LARGEST_REVIEW = 200e6;
const NOT_A_REVIEW = "That file is not a saved review.";

class Refusal extends Error {}

function insist(condition, why = NOT_A_REVIEW) {
  if (!condition) throw new Refusal(why);
}

const isBegun = (listing) => JSON.stringify(entryOf(listing)) !== JSON.stringify(BLANK);
const shortened = (text) => JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}…` : text);

function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  make("a", { href, download: name }).click();
}

function reviewText() {
  const notes = listings
    .filter(isBegun)
    .map((listing) => ({ id: listing.id, digest: listing.digest, ...entryOf(listing) }));
  return `${JSON.stringify({ format: FORMAT, version: VERSION, notes })}\n`;
}

/** `labels` holds the same codes again, in the form in which `treecoder eval` and `fit` learn which is principal. */
function goldLine(listing) {
  const labels = kindsOf(listing).flatMap((kind) =>
    accepted(listing, kind).map((code) => ({
      codes: [code],
      principal: code === principalOf(listing, kind) || undefined,
      poa: poaOf(listing, code),
    })),
  );
  const procedures = listing.kinds.procedures && accepted(listing, "procedures");
  return `${JSON.stringify({ id: listing.id, codes: accepted(listing, "diagnoses"), procedures, labels })}\n`;
}

/** Every note's entry according to a file. It is read whole, or else a `Refusal` says why not. */
function readReview(text) {
  const whole = parsed(text);
  const isCurrent = whole?.format === FORMAT;
  insist(
    !isCurrent || whole.version === VERSION,
    "That review is from a later treecoder. Upgrade, and write the report again.",
  );
  const notes = isCurrent
    ? whole.notes
    : text
        .split("\n")
        .filter((line) => line.trim())
        .map(parsed);
  insist(Array.isArray(notes) && (isCurrent || notes.length) && notes.every((note) => typeof note?.id === "string"));
  insist(!notes.some((note) => note.labels), "That file is gold. Open the file that Save review wrote.");
  insist(isCurrent || notes.every((note) => Object.keys(note).length === 2 && Array.isArray(note.codes)));
  const named = new Map(listings.map((listing) => [listing.id, listing]));
  const entries = listings.map(() => BLANK);
  for (const note of notes) {
    const listing = named.get(note.id);
    insist(listing, `That review has the note ${shortened(note.id)}, which is not in this report.`);
    insist(entries[listing.number] === BLANK, `That review has the note ${shortened(note.id)} twice.`);
    insist(
      !isCurrent || note.digest === listing.digest,
      `The text of ${shortened(note.id)} has changed since that review.`,
    );
    entries[listing.number] = checked(isCurrent ? note : fromFirstRelease(note, listing), listing);
  }
  return entries;
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

/** Version 0.1.0 saved a line for each finished note, with only its accepted diagnoses. */
function fromFirstRelease({ codes }, listing) {
  const kind = "diagnoses";
  const shown = required(listing)
    .filter((each) => each.kind === kind)
    .map((each) => each.code);
  const decisions = [...new Set([...shown, ...codes])].map((code) => ({ kind, code, accepted: codes.includes(code) }));
  const principal = codes.length && listing.kinds[kind].ranked.length ? { [kind]: codes[0] } : {};
  return { ...BLANK, decisions, principal, confirmed: true };
}

function checked({ decisions, principal, poa, confirmed }, listing) {
  const isTable = (table, fits) => table?.constructor === Object && Object.values(table).every(fits);
  const isText = (value) => typeof value === "string";
  insist(Array.isArray(decisions) && typeof confirmed === "boolean");
  insist(isTable(principal, isText) && isTable(poa, (flag) => isText(flag) && Object.hasOwn(POA, flag)));
  const shown = { decisions: required(listing) };
  for (const decision of decisions) {
    const { kind, code, accepted, replaces = "" } = decision ?? {};
    insist(
      isText(code) &&
        isText(replaces) &&
        typeof accepted === "boolean" &&
        decisionOn({ decisions }, decision) === decision,
    );
    insist(
      kindsOf(listing).includes(kind),
      `That review has procedures for ${shortened(listing.id)}, and this report has none.`,
    );
    const isKnown = decisionOn(shown, decision) || treeOf(listing, kind).knows(code);
    insist(
      isKnown,
      `That review gives ${shortened(listing.id)} the code ${shortened(code)}, which is not in its release.`,
    );
  }
  return { decisions, principal, poa, confirmed };
}

// The tab's storage outlives a reload. It gets codes under the notes' numbers, and never an id or any text.
// Local storage is not used, because every other local file could read it.

let canRemember = true;

function remember(numbers) {
  try {
    if (!canRemember) return;
    sessionStorage.removeItem(index.key); // until the end, so that a part of the record is never recalled
    for (const number of numbers)
      sessionStorage.setItem(`${index.key} ${number}`, JSON.stringify(record.entries[number]));
    sessionStorage.setItem(index.key, record.isSaved() ? "saved" : "unsaved");
  } catch {
    canRemember = false; // storage is off or full; the page still asks before it closes
  }
}

function recall() {
  try {
    const state = sessionStorage.getItem(index.key);
    for (const { number } of listings) {
      const key = `${index.key} ${number}`;
      if (!state) sessionStorage.removeItem(key);
      record.entries[number] = JSON.parse(sessionStorage.getItem(key)) ?? BLANK;
    }
    if (state === "unsaved") record.savedAt = null;
  } catch {
    canRemember = false;
  }
}
