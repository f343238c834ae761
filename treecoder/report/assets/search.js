// Searching a tree. A match is `{node, cost, also?}`, where `also` is the name that matched if the title did not.

const FILLERS = ["of", "the", "in", "to", "on"];
const SIDES = ["left", "right", "bilateral"];
/** What each of these adds to a match's cost, which is otherwise the number of its characters that were not typed. */
const COSTS = { code: -100, partOfWord: 20, heading: 12, rarerMeaning: 10, family: 50 };

const bare = (code) => code.replaceAll(".", "").trim().toUpperCase();
const unlikely = (node) => COSTS.heading * !isBillable(node) + COSTS.family * node.title.startsWith("Family history");

function wordsOf(text) {
  const plain = text.normalize("NFD").replace(/\p{M}|['’]s\b/giu, "");
  return plain.toLowerCase().match(/[a-z\d]+/g) ?? [];
}

/** What is written like a code is never taken for words. */
function wholeMatches(tree, typed) {
  const query = typed.replace(/[-*]$/, ""); // coders write a heading as I50.2-
  const isCode = /^[A-Z]?\d\w*\.\w*$/i.test(query);
  const named = isCode ? [] : readings(tree, query).flatMap((reading) => byName(tree, reading));
  return [...byNumber(tree, query), ...named];
}

/** The names that use only some of the query's words, as when it is a phrase of the note. The longest are cheapest. */
function partMatches(tree, query) {
  return readings(tree, query).flatMap(({ words, cost }) => {
    const allowed = [...new Set([...words, ...FILLERS, "unspecified"])].join("|");
    const fits = new RegExp(`^(?:\\W*(?:${allowed})s?\\b)+\\W*$`, "i");
    return namesFor(tree, words)
      .filter(([, name]) => fits.test(name))
      .map(([node, name]) => ({ node, cost: cost + unlikely(node) - name.replace(/unspecified/i, "").length }));
  });
}

/** The codes that begin so. The one with the same dot is first, since in ICD-9-CM 45.13 is not 451.3. */
function byNumber(tree, query) {
  const typed = bare(query);
  const fits = (code) => code[0] === typed[0] && (/\d/.test(typed) ? bare(code).startsWith(typed) : code === typed);
  return (typed.length > 1 ? tree.nodes : [])
    .filter((node) => fits(node.code))
    .map((node) => ({ node, cost: COSTS.code + bare(node.code).length - (node.code === query.toUpperCase()) }));
}

/** The names in which each of the words begins a word. A lone letter, as in "vitamin D", must stand alone. */
function byName(tree, { words, cost }) {
  const begun = words.map((word) => new RegExp(`\\b${word}${/^[a-z]$/.test(word) ? "(?![a-z])" : ""}`, "i"));
  const whole = words.map((word) => new RegExp(`\\b${word}s?\\b`, "i"));
  const fits = (name) => begun.every((word) => word.test(name));
  const untyped = (name) =>
    name.length - words.join(" ").length + COSTS.partOfWord * sum(whole, (word) => !word.test(name));
  return namesFor(tree, words)
    .filter(([, name]) => fits(name))
    .map(([node, name]) => ({ node, cost: cost + untyped(name) + unlikely(node), also: !fits(node.title) && name }));
}

const namesFor = (tree, words) => tree.names.concat(...SIDES.filter((side) => words.includes(side)).map(tree.sided));

/** The query's words as typed, without British spelling, and with two meanings of its short forms. */
function readings({ shortForm, meanings }, query) {
  const typed = wordsOf(query).join(" ");
  const spelled = (meaning) => typed.replace(shortForm, (short) => meanings.get(short)?.[meaning] ?? short);
  const costs = new Map([
    [spelled(1), COSTS.rarerMeaning],
    [typed.replace(/[ao](?=e[a-rt-z]|es\w)/g, ""), COSTS.rarerMeaning],
    [spelled(0), 0],
    [typed, 0],
  ]);
  const singular = (word) => word.replace(/(?<=\w{4})s$/, "");
  const telling = (text) => wordsOf(text).flatMap((word) => (FILLERS.includes(word) ? [] : singular(word)));
  return [...costs]
    .map(([reading, cost]) => ({ words: telling(reading), cost }))
    .filter(({ words }) => words.join("").length > 1);
}
