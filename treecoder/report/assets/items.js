// What is on the screen. An item is one card of the right-hand panel: a code, a finding or a question.

/** In the order shown, each with its kind of code and its heading. */
const GROUPS = [
  ["reported", "diagnoses", "Diagnoses"],
  ["missed", "diagnoses", "In the gold, not reported"],
  ["added", "diagnoses", "Added in review"],
  ["reported", "procedures", "Procedures"],
  ["missed", "procedures", "Procedures in the gold, not reported"],
  ["added", "procedures", "Procedures added in review"],
  ["query", "diagnoses", "Questions"],
  ["dropped", "diagnoses", "Set aside"],
  ["dropped", "procedures", "Procedures set aside"],
  ["runner", "diagnoses", "Below the threshold"],
  ["runner", "procedures", "Procedures below the threshold"],
];

const view = {
  listing: null,
  note: null,
  /** The items that come from the result and the gold, and then those together with the reviewer's. */
  given: [],
  items: [],
  /** The key of the item that was picked last, and whether it is still open. */
  cursor: null,
  isOpen: false,
  /** Which of its mentions is shown. */
  mention: 0,
};

const itemAt = (key) => view.items.find((item) => item.key === key);
const picked = () => (view.isOpen ? itemAt(view.cursor) : undefined);
const keyOf = ({ kind, code }) => `${kind} ${code}`;
const nodeOf = ({ kind, code }) => treeOf(view.listing, kind).get(code);
const isRequired = (item) => item.group === "reported" || item.group === "missed";
const isCode = (item) => Boolean(nodeOf(item)) && isBillable(nodeOf(item));
const isKept = (item) => decisionOn(entryOf(view.listing), item)?.accepted ?? item.group === "reported";
const isDecidable = (item) => isRequired(item) || isCode(item) || Boolean(decisionOn(entryOf(view.listing), item));

function newItem({ kind, code }, group, spans = []) {
  return {
    kind,
    code,
    group,
    spans,
    key: keyOf({ kind, code }),
    description: nodeOf({ kind, code })?.title ?? "",
    reasons: [],
  };
}

/** Each code once. A finding that has no code, and a question, go by their place. */
function givenItems({ findings, queries }) {
  const items = new Map();
  [...findings, ...queries.map((query) => ({ ...query, kind: "diagnoses", group: "query", reasons: [] }))].forEach(
    (each, at) => {
      const key = each.code ? keyOf(each) : String(at);
      if (!items.has(key)) items.set(key, { ...each, key });
    },
  );
  for (const each of required(view.listing)) {
    const known = items.get(keyOf(each)) ?? newItem(each);
    if (known.group !== "reported") items.set(known.key, { ...known, group: "missed" });
  }
  return [...items.values()];
}

/** A replacement stands below the code that it replaces, and has its words. */
function currentItems() {
  const all = withDecided(view.given, entryOf(view.listing).decisions, (decision, replaced) => ({
    ...newItem(decision, "added", replaced?.spans),
    listedAs: replaced && (replaced.listedAs ?? replaced.group),
  }));
  return GROUPS.flatMap(([group, kind, heading]) =>
    all
      .filter((item) => (item.listedAs ?? item.group) === group && item.kind === kind)
      .map((item) => ({ ...item, heading })),
  );
}
