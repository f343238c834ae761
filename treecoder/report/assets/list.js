// The list of notes, its filter, and the totals.

const SHOWING = {
  all: () => true,
  open: (listing) => !finished.has(listing),
  done: (listing) => finished.has(listing),
  asking: (listing) => listing.queries > 0,
  faulty: (listing) => !listing.complete || listing.truncated,
};
const ROWS_IN_A_BLOCK = 50; // the browser lays out only the blocks that are in view

const finished = new Set();
const rows = listings.map((listing) => button({ tabIndex: -1, onclick: () => showNote(listing) }));

/** Tags that count hits, misses and false codes, if there is gold. */
function compared(some) {
  const scored = some.flatMap((listing) => Object.values(listing.kinds)).filter(({ gold }) => gold);
  const hits = sum(scored, ({ codes, gold }) => sum(codes, (code) => gold.includes(code)));
  return (
    scored.length > 0 && [
      tag("hit", count(hits, "hit")),
      tag("miss", count(sum(scored, ({ gold }) => gold.length) - hits, "miss", "misses")),
      tag("false", count(sum(scored, ({ codes }) => codes.length) - hits, "false", "false")),
    ]
  );
}

function decidedWords(listing) {
  const all = required(listing).length;
  if (!listing.complete && !all) return "not coded";
  return isBegun(listing) && all ? `${all - undecided(listing).length} of ${all} decided` : count(all, "code");
}

function drawRow(listing) {
  finished[isDone(listing) ? "add" : "delete"](listing);
  const fault = listing.complete ? listing.truncated && "cut short" : "failed";
  const counts = [decidedWords(listing), listing.queries > 0 && `, ${count(listing.queries, "question")}`];
  const tally = span("tally", span("", counts), fault && tag("false", fault), compared([listing]));
  const row = fill(rows[listing.number], span("id", listing.id), tally);
  row.dataset.review = finished.has(listing) ? "done" : isBegun(listing) ? "begun" : "";
}

/** A note is found by its id, or by a code that was reported, is in the gold or was accepted. */
function filterRows(some = listings) {
  const wanted = byId("filter").value.trim().toUpperCase();
  const [start, isShown] = [bare(wanted), SHOWING[byId("showing").value]];
  const codesOf = (listing) => [...required(listing), ...entryOf(listing).decisions.filter((each) => each.accepted)];
  const isFound = (listing) =>
    listing.id.toUpperCase().includes(wanted) ||
    (start && codesOf(listing).some(({ code }) => bare(code).startsWith(start)));
  for (const listing of some) rows[listing.number].hidden = !(isShown(listing) && isFound(listing));
  for (const block of new Set(some.map((listing) => rows[listing.number].parentNode))) {
    block.hidden = [...block.children].every((row) => row.hidden);
  }
  const shown = sum(rows, (row) => !row.hidden);
  byId("listed").textContent =
    shown < rows.length ? `${shown.toLocaleString("en")} of ${count(rows.length, "note")}` : "";
}

/** The next listed note in a direction, if there is one. */
function neighbour(number, step) {
  do number += step;
  while (rows[number]?.hidden);
  return listings[number];
}

function markRow(listing, previous) {
  const hadFocus = byId("notes").contains(document.activeElement);
  if (previous) Object.assign(rows[previous.number], { ariaCurrent: null, tabIndex: -1 });
  Object.assign(rows[listing.number], { ariaCurrent: "true", tabIndex: 0 }).scrollIntoView({ block: "nearest" });
  if (hadFocus) rows[listing.number].focus();
}

/** On a narrow screen the list lies over the note, and is shown on request. */
function showList(isShown) {
  byId("menu").ariaExpanded = String(isShown);
  byId("list").classList.toggle("shown", isShown);
}

function drawList() {
  const blocks = Map.groupBy(rows, (_, number) => Math.floor(number / ROWS_IN_A_BLOCK));
  fill(
    byId("notes"),
    [...blocks.values()].map((block) => make("div", {}, block)),
  );
  const [failed, cut] = [sum(listings, (each) => !each.complete), sum(listings, (each) => each.truncated)];
  const absent = index.withoutResult;
  fill(
    byId("totals"),
    span(
      "releases",
      index.releases.map(({ system, release }) => `${system} ${release.replace(/^\D\w+-(\D+-)?/, "")}`).join(" · "),
    ),
    failed > 0 && tag("false", count(failed, "failed", "failed")),
    cut > 0 && tag("false", count(cut, "cut short", "cut short")),
    absent.count > 0 && tag("false", `${count(absent.count, "note")} with no result: ${absent.ids}`),
    compared(listings),
  );
}
