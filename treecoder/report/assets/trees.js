// Each release's whole tree, and the search in it.

const FILLERS = new Set(["of", "the", "in", "to", "on"]);
const SIDES = ["left", "right", "bilateral"];
/** What each of these adds to a match's cost, which is otherwise the number of its characters that were not typed. */
const COSTS = { code: -100, partOfWord: 20, heading: 12, rarerMeaning: 10, family: 50 };

const bare = (code) => code.replaceAll(".", "").trim().toUpperCase();
const wordsOf = (text) => text.normalize("NFD").toLowerCase().replace(/\p{M}|['’]s\b/gu, "").match(/[a-z\d]+/g) ?? [];
const isBillable = (node) => node.children.length === 0;
const soleCode = (node) => (node.children.length === 1 ? soleCode(node.children[0]) : isBillable(node) && node);
/** A node's children. One with a single code below it, as is common in ICD-10-PCS, gives way to that code. */
const choicesAt = (node, ...except) => node.children.filter((child) => !except.includes(child)).map((child) => soleCode(child) || child);
const unlikely = (node) => COSTS.heading * !isBillable(node) + COSTS.family * node.title.startsWith("Family history");
const pathTo = (node) => (node?.parent ? [...pathTo(node.parent), node] : []);

class Tree {
  constructor(system, { codes, titles, parents, notes = {}, names = [], twins = {}, shortForms = {}, retired = [] }) {
    Object.assign(this, { system, retired });
    this.meanings = new Map(Object.entries(shortForms).map(([short, meanings]) => [wordsOf(short).join(" "), meanings]));
    this.shortForm = new RegExp(`\\b(?:${[...this.meanings.keys()].sort().reverse().join("|")})\\b`, "g"); // longer ones first
    const nodes = codes.map((code, at) => ({ code, title: titles[at], children: [], notes: notes[at], tree: this }));
    for (let at = 1; at < nodes.length; at++) (nodes[at].parent = nodes[at - parents[at]]).children.push(nodes[at]);
    [this.root, this.nodes] = [nodes[0], nodes.slice(1)];
    this.byCode = new Map(this.nodes.map((node) => [node.code, node]));
    this.names = [...this.nodes.map((node) => [node, node.title]), ...names.map(([at, name]) => [nodes[at], name])];
    this.sided = (side) => names.filter(([at]) => twins[at]?.[side]).map(([at, name]) => [nodes[twins[at][side]], `${side} ${name}`]);
  }

  get(code) {
    return this.byCode.get(code);
  }

  /** Whether it is a code of this release, or was one of the release before. Chapters and blocks are not. */
  knows(code) {
    return /^\w\w[\w.]+$/.test(code) && (this.byCode.has(code) || this.retired.some((old) => code.startsWith(old)));
  }

  /** Matches, as `{node, cost, also?}`. What is written like a code is never taken for words. */
  search(typed) {
    const query = typed.replace(/[-*]$/, ""); // coders write a heading as I50.2-
    const isCode = /^[A-Z]?\d\w*\.\w*$/i.test(query);
    return [...this.numbered(query), ...(isCode ? [] : this.readings(query)).flatMap(([words, cost]) => this.named(words, cost))];
  }

  /** The names that use only some of the query's words, as when it is a phrase of the note. The longest are cheapest. */
  within(query) {
    return this.readings(query).flatMap(([words, cost]) => {
      const fits = new RegExp(`^(?:\\W*(?:${[...words, ...FILLERS, "unspecified"].join("|")})s?\\b)+\\W*$`, "i");
      return this.namesFor(words)
        .filter(([, name]) => fits.test(name))
        .map(([node, name]) => ({ node, cost: cost + unlikely(node) - name.replace(/unspecified/i, "").length }));
    });
  }

  /** Every title and other name, as `[node, name]`, and those of the sides that the words name. */
  namesFor(words) {
    return this.names.concat(...SIDES.filter((side) => words.includes(side)).map(this.sided));
  }

  /** The codes that begin so. The one with the same dot is first, since in ICD-9-CM 45.13 is not 451.3. */
  numbered(query) {
    const typed = bare(query);
    const fits = (code) => code[0] === typed[0] && (/\d/.test(typed) ? bare(code).startsWith(typed) : code === typed);
    return (typed.length > 1 ? this.nodes : [])
      .filter((node) => fits(node.code))
      .map((node) => ({ node, cost: COSTS.code + bare(node.code).length - (node.code === query.toUpperCase()) }));
  }

  /** The names in which each of the words begins a word. A lone letter, as in "vitamin D", must stand alone. */
  named(words, extra) {
    const begun = words.map((word) => new RegExp(`\\b${word}${/^[a-z]$/.test(word) ? "(?![a-z])" : ""}`, "i"));
    const whole = words.map((word) => new RegExp(`\\b${word}s?\\b`, "i"));
    const untyped = (name) => name.length - words.join(" ").length + COSTS.partOfWord * sum(whole, (word) => !word.test(name));
    const fits = (name) => begun.every((word) => word.test(name));
    return this.namesFor(words)
      .filter(([, name]) => fits(name))
      .map(([node, name]) => ({ node, cost: extra + untyped(name) + unlikely(node), also: !fits(node.title) && name }));
  }

  /** The query's words as typed, without British spelling, and with two meanings of its short forms, each with a cost. */
  readings(query) {
    const typed = wordsOf(query).join(" ");
    const spelled = (meaning) => typed.replace(this.shortForm, (short) => this.meanings.get(short)?.[meaning] ?? short);
    const american = typed.replace(/[ao](?=e[a-rt-z]|es\w)/g, "");
    const singular = (word) => word.replace(/(?<=\w{4})s$/, "");
    return [...new Map([[spelled(1), COSTS.rarerMeaning], [american, COSTS.rarerMeaning], [spelled(0), 0], [typed, 0]])]
      .map(([reading, cost]) => [wordsOf(reading).filter((word) => !FILLERS.has(word)).map(singular), cost])
      .filter(([words]) => words.join("").length > 1);
  }
}

async function unpack({ system, release }) {
  const bytes = Uint8Array.from(atob(readBlock(`tree-${release}`)), (character) => character.charCodeAt(0));
  const json = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return [release, new Tree(system, await new Response(json).json())];
}

const trees = new Map(await Promise.all(index.releases.map(unpack)));
const NO_TREE = new Tree("", { codes: [""], titles: [""], parents: [0] });
const treeOf = (listing, kind) => trees.get(listing.kinds[kind].release) ?? NO_TREE;
