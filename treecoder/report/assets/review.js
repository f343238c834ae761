// The one record of decisions. Everything on the screen, the saved file and the gold are derived from it.

/**
 * A note's entry. It is never edited, only replaced, which is what makes every change undoable.
 * - `decisions`: `{kind, code, accepted, replaces?}`, in the order in which they were made
 * - `principal`: the chosen code of each kind
 * - `poa`: the present-on-admission indicators that were changed, by code
 * - `confirmed`: the rest was accepted, which is how a note with no codes gets reviewed
 */
const BLANK = { decisions: [], principal: {}, poa: {}, confirmed: false };
const POA = { Y: "Yes", N: "No", U: "The documentation does not tell", W: "Clinically undetermined" };

const record = {
  entries: listings.map(() => BLANK),
  /** Each action is `{label, changes}`, and each change is `{number, before, after}`. */
  past: [],
  undone: [],
  /** The last action at the time of saving. */
  savedAt: undefined,
  /** Is given the numbers of the notes whose entries have changed. */
  onchange() {},

  /** Replace some notes' entries, given as `[number, entry]`, in one action. */
  change(label, entries, isSaved = false) {
    const changes = entries
      .map(([number, after]) => ({ number, before: this.entries[number], after }))
      .filter(({ before, after }) => JSON.stringify(before) !== JSON.stringify(after));
    if (changes.length) {
      this.past.push({ label, changes });
      this.undone = [];
    }
    if (isSaved) this.savedAt = this.past.at(-1);
    this.apply(changes, "after");
  },

  undo() {
    return this.move(this.past, this.undone, "before");
  },

  redo() {
    return this.move(this.undone, this.past, "after");
  },

  move(from, to, side) {
    const action = from.pop();
    if (!action) return null;
    to.push(action);
    this.apply(action.changes, side);
    return action;
  },

  apply(changes, side) {
    for (const change of changes) this.entries[change.number] = change[side];
    this.onchange(changes.map((change) => change.number));
  },

  isSaved() {
    return this.savedAt === this.past.at(-1);
  },
};

// Reading an entry

const entryOf = (listing) => record.entries[listing.number];
const decisionOn = (entry, { kind, code }) => entry.decisions.find((each) => each.kind === kind && each.code === code);

/** The codes that need a decision, as `{kind, code}`: those reported, and those in the gold. */
function required(listing) {
  return Object.entries(listing.kinds).flatMap(([kind, { codes, gold }]) =>
    [...new Set([...codes, ...(gold ?? [])])].map((code) => ({ kind, code })),
  );
}

const undecided = (listing) => required(listing).filter((each) => !decisionOn(entryOf(listing), each));

/** A failed note needs a code from the reviewer, or its failure would be exported as "no codes". */
function isDone(listing) {
  const entry = entryOf(listing);
  if (entry === BLANK || undecided(listing).length) return false;
  const hasCode = entry.decisions.some((decision) => decision.accepted);
  return hasCode || (listing.complete && (entry.confirmed || required(listing).length > 0));
}

/** Put the decided codes that are missing from a list into it: a replacement after what it replaces, others last. */
function withDecided(list, decisions, entryFor = (decision) => decision) {
  const all = [...list];
  const placeOf = (kind, code) => all.findIndex((each) => each.kind === kind && code && each.code === code);
  for (const decision of decisions.filter(({ kind, code }) => placeOf(kind, code) < 0)) {
    const place = placeOf(decision.kind, decision.replaces);
    all.splice(place < 0 ? all.length : place + 1, 0, entryFor(decision, all[place]));
  }
  return all;
}

/** The reviewer's choice, or else the likeliest candidate that has not been rejected. */
function principalOf(listing, kind) {
  const entry = entryOf(listing);
  const isAccepted = (code) => decisionOn(entry, { kind, code })?.accepted;
  if (isAccepted(entry.principal[kind])) return entry.principal[kind];
  return listing.kinds[kind].ranked.find((code) => isAccepted(code) !== false);
}

/** The accepted codes of a kind, in sequence. */
function accepted(listing, kind) {
  const [entry, principal] = [entryOf(listing), principalOf(listing, kind)];
  return withDecided(required(listing), entry.decisions)
    .filter((each) => each.kind === kind && decisionOn(entry, each)?.accepted)
    .map((each) => each.code)
    .sort((one, other) => (other === principal) - (one === principal));
}

const poaOf = (listing, code) => entryOf(listing).poa[code] ?? listing.poa[code];

/** In a stay that has indicators, every diagnosis takes one unless it is exempt, as a reported one without any is. */
function takesPoa(listing, { kind, code }) {
  if (kind !== "diagnoses" || !Object.keys(listing.poa).length) return false;
  return listing.kinds[kind].codes.includes(code) ? code in listing.poa : !treeOf(listing, kind).get(code)?.isExempt;
}

/** The accepted code that has taken this one's place, if any. */
function replacementFor(listing, { kind, code }) {
  return entryOf(listing).decisions.findLast(
    (each) => each.accepted && each.kind === kind && code && each.replaces === code,
  );
}

// Making the next entry

/** With `accepted` undefined, the decision is taken back. */
function withDecision(entry, { kind, code }, accepted, replaces) {
  const known = decisionOn(entry, { kind, code });
  const made = accepted === undefined ? [] : [{ kind, code, accepted, replaces: replaces ?? known?.replaces }];
  const decisions = known
    ? entry.decisions.flatMap((each) => (each === known ? made : each))
    : [...entry.decisions, ...made];
  return { ...entry, decisions };
}

function withPrincipal(entry, { kind, code }) {
  return { ...withDecision(entry, { kind, code }, true), principal: { ...entry.principal, [kind]: code } };
}

const withPoa = (entry, { code }, flag) => ({ ...entry, poa: { ...entry.poa, [code]: flag } });

/** The new code takes the old one's place, rank and indicator. If the old one was itself a replacement, it is forgotten. */
function withReplacement(listing, old, fresh) {
  const earlier = !decisionOn({ decisions: required(listing) }, old) && decisionOn(entryOf(listing), old)?.replaces;
  const first = earlier || old.code;
  let entry = withDecision(entryOf(listing), old, earlier ? undefined : false);
  entry = withDecision(entry, fresh, true, first === fresh.code ? undefined : first);
  const flag = takesPoa(listing, fresh) && !poaOf(listing, fresh.code) && poaOf(listing, old.code);
  if (flag) entry = withPoa(entry, fresh, flag);
  return principalOf(listing, old.kind) === old.code ? withPrincipal(entry, fresh) : entry;
}

function withRestAccepted(listing) {
  const rest = undecided(listing).map((each) => ({ ...each, accepted: true }));
  return { ...entryOf(listing), decisions: [...entryOf(listing).decisions, ...rest], confirmed: true };
}
