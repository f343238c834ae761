// Finding any code, by searching or by browsing the tree, to add it or to replace another.

const MOST_MATCHES = 50;
const NOTE_HEADINGS = {
  inclusion: "Also called",
  includes: "Includes",
  excludes1: "Excludes1",
  excludes2: "Excludes2",
  code_first: "Code first",
  use_additional: "Use additional code",
  code_also: "Code also",
  note: "Note",
};

/** `replacing` is the `{kind, code}` to replace, if any. `options` are `{node, element}`, and Enter takes the `active` one. */
const finder = { replacing: null, options: [], active: -1 };

function openTrees() {
  const kinds = finder.replacing ? [finder.replacing.kind] : kindsOf(view.listing);
  return kinds.map((kind) => treeOf(view.listing, kind)).filter((tree) => tree !== NO_TREE);
}

function option(node, className, ...line) {
  const id = `option-${finder.options.length}`;
  const element = make("div", { id, className: `branch ${className}`, role: "option", onclick: () => take(node) }, line);
  finder.options.push({ node, element });
  return element;
}

function showFinder(draw, active) {
  finder.options = [];
  const { code } = finder.replacing ?? {};
  byId("purpose").textContent = code ? `Replace ${code} with` : "Add a code";
  byId("finder").hidden = false;
  byId("added").ariaExpanded = "true";
  fill(byId("found"), draw()).scrollTop = 0;
  activate(active);
  cards.get(picked()?.key)?.firstChild.scrollIntoView({ block: "nearest" });
}

function activate(at) {
  finder.active = Math.max(-1, Math.min(at, finder.options.length - 1));
  finder.options.forEach(({ element }, each) => (element.ariaSelected = String(each === finder.active)));
  const element = finder.options[finder.active]?.element;
  byId("added").setAttribute("aria-activedescendant", element?.id ?? "");
  element?.scrollIntoView({ block: "nearest" });
}

function closeFinder() {
  Object.assign(finder, { replacing: null, options: [], active: -1 });
  Object.assign(byId("added"), { value: "", ariaExpanded: "false" });
  byId("finder").hidden = true;
}

/** On a touch screen, the focus would raise a keyboard over the tree. */
function focusFinder() {
  if (!matchMedia("(pointer: coarse)").matches) byId("added").focus();
}

function search() {
  const query = byId("added").value.trim();
  if (!query) return finder.replacing ? browse() : closeFinder();
  const matches = openTrees().flatMap((tree) => tree.search(query)).sort((a, b) => a.cost - b.cost || (a.node.code < b.node.code ? -1 : 1));
  const also = ({ node, name }) => !node.title.toLowerCase().includes(name.toLowerCase()) && span("why also", name);
  const remark = matches.length ? `${count(matches.length - MOST_MATCHES, "more match", "more matches")}. Add a word.` : "Nothing matches.";
  showFinder(() => [
    matches.slice(0, MOST_MATCHES).map((match) => option(match.node, "", nodeLine(match.node, also(match)))),
    (!matches.length || matches.length > MOST_MATCHES) && make("p", { className: "none" }, remark),
  ], 0);
}

/** Show the way to a heading, its notes and what lies below it. Without one, show the top of each tree. */
function browse(heading) {
  const top = (tree) => option(tree.root, "above", span("whole", tree.system));
  const below = (node) => node.children.map((child) => option(child, "", nodeLine(child)));
  const notes = [...Map.groupBy(heading?.notes ?? [], ([kind]) => NOTE_HEADINGS[kind])]
    .filter(([name]) => name)
    .map(([name, own]) => make("p", { className: "instruction" }, make("b", {}, `${name}: `), own.map(([, text]) => text).join("; ")));
  byId("added").value = "";
  showFinder(() => heading?.parent
    ? [top(heading.tree), pathTo(heading).map((node) => option(node, "above", nodeLine(node))), notes, below(heading)]
    : openTrees().map((tree) => [top(tree), below(tree.root)]), -1);
  if (heading?.parent) finder.options[pathTo(heading).length].element.scrollIntoView({ block: "start" });
  focusFinder();
}

function startReplacing(item) {
  finder.replacing = item;
  const node = nodeOf(item);
  browse(node && isBillable(node) ? node.parent : node);
}

/** Open a heading, or else enter the code. */
function take(node, replacing = finder.replacing) {
  if (!isBillable(node)) {
    finder.replacing = replacing;
    return browse(node);
  }
  closeFinder();
  enter({ kind: kindsOf(view.listing).find((kind) => treeOf(view.listing, kind) === node.tree), code: node.code }, replacing);
}

function takeActive() {
  const [box, chosen] = [byId("added"), finder.options[finder.active]];
  if (chosen) return take(chosen.node);
  if (!box.value.trim()) return;
  say(`No code or name in this release matches ${shortened(box.value.trim())}. Nothing was added.`, "bad");
  box.select();
}

function onFinderKey(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  if (byId("finder").hidden) browse();
  else activate(finder.active < 0 && step > 0 ? finder.options.findIndex(({ element }) => !element.matches(".above")) : finder.active + step);
}
