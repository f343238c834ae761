// Each release's whole tree, from the columns that trees.py packs.

const isBillable = (node) => node.children.length === 0;
const soleCode = (node) => (node.children.length === 1 ? soleCode(node.children[0]) : isBillable(node) && node);
/** A node's children. One with a single code below it, as is common in ICD-10-PCS, gives way to that code. */
const choicesAt = (node, ...except) =>
  node.children.filter((child) => !except.includes(child)).map((child) => soleCode(child) || child);
const pathTo = (node) => (node?.parent ? [...pathTo(node.parent), node] : []);

class Tree {
  constructor(system, { codes, titles, parents, notes, names, twins, shortForms, retired, exempt }) {
    const nodes = codes.map((code, at) => {
      return { code, title: titles[at], children: [], notes: notes[at], isExempt: exempt[at] === "1", tree: this };
    });
    for (let at = 1; at < nodes.length; at++) (nodes[at].parent = nodes[at - parents[at]]).children.push(nodes[at]);
    Object.assign(this, { system, retired, root: nodes[0], nodes: nodes.slice(1) });
    this.byCode = new Map(this.nodes.map((node) => [node.code, node]));

    /** Every title and other name, as `[node, name]`. `sided` gives the other names again for one side's codes. */
    this.names = [...this.nodes.map((node) => [node, node.title]), ...names.map(([at, name]) => [nodes[at], name])];
    this.sided = (side) =>
      names.filter(([at]) => twins[at]?.[side]).map(([at, name]) => [nodes[twins[at][side]], `${side} ${name}`]);
    this.meanings = new Map(Object.entries(shortForms).map(([short, each]) => [wordsOf(short).join(" "), each]));
    const longerFirst = [...this.meanings.keys()].sort().reverse();
    this.shortForm = new RegExp(`\\b(?:${longerFirst.join("|")})\\b`, "g");
  }

  get(code) {
    return this.byCode.get(code);
  }

  /** Whether it is a code of this release, or was one of the release before. Chapters and blocks are not. */
  knows(code) {
    return /^\w\w[\w.]+$/.test(code) && (this.byCode.has(code) || this.retired.some((old) => code.startsWith(old)));
  }
}

async function unpack({ system, release }) {
  const bytes = Uint8Array.from(atob(readBlock(`tree-${release}`)), (character) => character.charCodeAt(0));
  const json = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return [release, new Tree(system, await new Response(json).json())];
}

const trees = new Map(await Promise.all(index.releases.map(unpack)));
/** For procedures whose result names no release. */
const NO_TREE = { get: () => undefined, knows: () => false };
const treeOf = (listing, kind) => trees.get(listing.kinds[kind].release) ?? NO_TREE;
