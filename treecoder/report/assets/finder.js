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
  const element = make(
    "div",
    { id, className: `branch ${className}`, role: "option", onclick: () => take(node) },
    line,
  );
  finder.options.push({ node, element });
  return element;
}

function showFinder(draw, active) {
  finder.options = [];
  const { code } = finder.replacing ?? {};
  byId("purpose").textContent = code ? `Replace ${code} with` : "Add a code";
  byId("finder").hidden = false;
  Object.assign(byId("added"), { ariaExpanded: "true", placeholder: "Search by name or number" });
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
  Object.assign(byId("added"), { value: "", ariaExpanded: "false", placeholder: "Add a code, by name or number" });
  byId("finder").hidden = true;
}

/** On a touch screen, the focus would raise a keyboard over the tree. */
function focusFinder() {
  if (!matchMedia("(pointer: coarse)").matches) byId("added").focus();
}

/** Each node's cheapest match, cheapest first. */
function ranked(find) {
  const matches = openTrees()
    .flatMap(find)
    .sort((a, b) => a.cost - b.cost || (a.node.code < b.node.code ? -1 : 1));
  return [...Map.groupBy(matches, (match) => match.node).values()].map(([cheapest]) => cheapest);
}

/** A match that leaves out some of the words has to be chosen, since they may be what matters. */
function search() {
  const query = byId("added").value.trim();
  if (!query) return finder.replacing ? browse() : closeFinder();
  const whole = ranked((tree) => wholeMatches(tree, query));
  const matches = whole.length ? whole : ranked((tree) => partMatches(tree, query));
  const remark = (words) => make("p", { className: "none" }, words);
  showFinder(
    () => [
      !whole.length && remark(matches.length ? "No name has all of these words. These have some:" : "Nothing matches."),
      matches
        .slice(0, MOST_MATCHES)
        .map(({ node, also }) => option(node, "", nodeLine(node, also && span("why also", also)))),
      matches.length > MOST_MATCHES &&
        remark(`${count(matches.length - MOST_MATCHES, "more match", "more matches")}. Add a word.`),
    ],
    whole.length ? 0 : -1,
  );
}

/** Show the way to a heading, its notes and what lies below it. Without one, show the top of each tree. */
function browse(heading) {
  const top = (tree) => option(tree.root, "above", span("whole", tree.system));
  const below = (node) => choicesAt(node).map((child) => option(child, "", nodeLine(child)));
  const notes = [...Map.groupBy(heading?.notes ?? [], ([kind]) => NOTE_HEADINGS[kind])]
    .filter(([name]) => name)
    .map(([name, own]) =>
      make("p", { className: "instruction" }, make("b", {}, `${name}: `), own.map(([, text]) => text).join("; ")),
    );
  byId("added").value = "";
  showFinder(
    () =>
      heading?.parent
        ? [
            top(heading.tree),
            pathTo(heading).map((node) => option(node, "above", nodeLine(node))),
            notes,
            below(heading),
          ]
        : openTrees().map((tree) => [top(tree), below(tree.root)]),
    -1,
  );
  if (heading?.parent) finder.options[pathTo(heading).length].element.scrollIntoView({ block: "start" });
  focusFinder();
}

function startReplacing(item) {
  finder.replacing = item;
  browse(pathTo(nodeOf(item)).findLast((node) => !soleCode(node)));
}

/** Open a heading, or else enter the code. */
function take(node, replacing = finder.replacing) {
  if (!isBillable(node)) {
    finder.replacing = replacing;
    return browse(node);
  }
  closeFinder();
  enter(
    { kind: kindsOf(view.listing).find((kind) => treeOf(view.listing, kind) === node.tree), code: node.code },
    replacing,
  );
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
  else
    activate(
      finder.active < 0 && step > 0
        ? finder.options.findIndex(({ element }) => !element.matches(".above"))
        : finder.active + step,
    );
}
