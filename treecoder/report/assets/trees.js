// Each release's whole tree, and the search in it.

const FILLERS = new Set(["of", "the", "in", "to", "on"]);
const SIDES = ["left", "right", "bilateral"];
/** What each of these adds to a match's cost, which is otherwise the number of its characters that were not typed. */
const COSTS = { code: -100, partOfWord: 20, heading: 12, rarerMeaning: 10 };

const bare = (code) => code.replaceAll(".", "").trim().toUpperCase();
const wordsOf = (text) => text.normalize("NFD").toLowerCase().replace(/\p{M}|['’]s\b/gu, "").match(/[a-z\d]+/g) ?? [];
const isBillable = (node) => node.children.length === 0;
const pathTo = (node) => (node?.parent ? [...pathTo(node.parent), node] : []);

class Tree {
  constructor(system, { codes, titles, parents, notes = {}, names = [], twins = {}, shortForms = {}, retired = [] }) {
    Object.assign(this, { system, retired, shortForms: new Map(Object.entries(shortForms)) });
    const nodes = codes.map((code, at) => ({ code, title: titles[at], children: [], notes: notes[at], tree: this }));
    for (let at = 1; at < nodes.length; at++) (nodes[at].parent = nodes[at - parents[at]]).children.push(nodes[at]);
    [this.root, this.nodes] = [nodes[0], nodes.slice(1)];
    this.byCode = new Map(this.nodes.map((node) => [node.code, node]));
    /** Other names than titles, as `[node, name]`. With a side, those that can take it, for that side's code. */
    this.names = (side) => names.flatMap(([at, name]) => {
      if (!side) return [[nodes[at], name]];
      return twins[at]?.[side] ? [[nodes[twins[at][side]], `${side} ${name}`]] : [];
    });
  }

  get(code) {
    return this.byCode.get(code);
  }

  /** Whether it is a code of this release, or was one of the release before. Chapters and blocks are not. */
  knows(code) {
    return /^\w\w[\w.]+$/.test(code) && (this.byCode.has(code) || this.retired.some((old) => code.startsWith(old)));
  }

  /** Each node's cheapest match, as `{node, name, cost}`. What is written like a code is never taken for words. */
  search(query) {
    const isCode = /^[A-Z]?\d\w*\.\w*$/i.test(query);
    const byName = isCode ? [] : this.readings(query).flatMap(([words, cost]) => this.named(words, cost));
    const dearestFirst = [...this.numbered(query), ...byName].sort((a, b) => b.cost - a.cost);
    return [...new Map(dearestFirst.map((match) => [match.node, match])).values()];
  }

  /** The codes that begin so. The one with the same dot is first, since in ICD-9-CM 45.13 is not 451.3. */
  numbered(query) {
    const typed = bare(query);
    const fits = (code) => code[0] === typed[0] && (/\d/.test(typed) ? bare(code).startsWith(typed) : code === typed);
    return (typed.length > 1 ? this.nodes : [])
      .filter((node) => fits(node.code))
      .map((node) => ({ node, name: node.title, cost: COSTS.code + bare(node.code).length - (node.code === query.toUpperCase()) }));
  }

  /** The names in which each of the words begins a word. A lone letter, as in "vitamin D", must stand alone. */
  named(words, extra) {
    const begun = words.map((word) => new RegExp(`\\b${word}${/^[a-z]$/.test(word) ? "(?![a-z])" : ""}`, "i"));
    const whole = words.map((word) => new RegExp(`\\b${word}s?\\b`, "i"));
    const sided = SIDES.filter((side) => words.includes(side)).flatMap((side) => this.names(side));
    const untyped = (name) => name.length - words.join(" ").length + COSTS.partOfWord * sum(whole, (word) => !word.test(name));
    return [...this.nodes.map((node) => [node, node.title]), ...this.names(), ...sided]
      .filter(([, name]) => begun.every((word) => word.test(name)))
      .map(([node, name]) => ({ node, name, cost: extra + untyped(name) + COSTS.heading * !isBillable(node) }));
  }

  /** The query's words as typed, and with its short forms written out in their first two meanings, each with a cost. */
  readings(query) {
    const typed = wordsOf(query);
    const spelled = (meaning) => typed.map((word) => this.shortForms.get(word)?.[meaning] ?? word).join(" ");
    const singular = (word) => word.replace(/(?<=\w{4})s$/, "");
    return [...new Map([[spelled(1), COSTS.rarerMeaning], [spelled(0), 0], [typed.join(" "), 0]])]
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
