// Making elements, and reading the data that the page was written with.

const byId = (id) => document.getElementById(id);
const readBlock = (id) => JSON.parse(byId(id).textContent);
const count = (number, noun, plural = `${noun}s`) => `${number.toLocaleString("en")} ${number === 1 ? noun : plural}`;
const sum = (values, measure) => values.reduce((total, value) => total + measure(value), 0);

/** Replace an element's children. Strings become text nodes, so a note's markup is never parsed. */
function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

const make = (tag, properties, ...children) => fill(Object.assign(document.createElement(tag), properties), children);
const span = (className, ...children) => make("span", { className }, children);
const button = (properties, ...children) => make("button", { type: "button", ...properties }, children);
const tag = (tone, words, title = "") => make("span", { className: `tag ${tone}`, title }, words);

/** Say what has just happened, in the line that is always in view. */
function say(words, tone = "") {
  Object.assign(byId("message"), { textContent: words, className: tone });
}

const index = readBlock("index");
const listings = index.notes.map((listing, number) => ({ ...listing, number }));

/** The kinds of code that a note was coded for: "diagnoses", and perhaps "procedures". */
const kindsOf = (listing) => Object.keys(listing.kinds);
