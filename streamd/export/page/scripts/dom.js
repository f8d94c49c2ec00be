// Elements and formats. Strings only ever become text nodes, never markup.

const byId = (id) => document.getElementById(id);
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** h("p.note", {title}, "text", child, ...). The properties are optional; `tone` is a colour. */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    const { tone, style, ...properties } = children.shift();
    Object.assign(element, properties);
    Object.assign(element.style, style);
    if (tone) element.style.setProperty("--tone", /^\w+$/.test(tone) ? `var(--${tone})` : tone);
  }
  element.append(...present(children));
  return element;
}

/** Replace the children only if they differ, so that a refresh keeps selection and focus. */
function fill(parent, ...children) {
  const fresh = h("div", children);
  if (fresh.innerHTML !== parent.innerHTML) parent.replaceChildren(...fresh.childNodes);
}

const note = (...children) => h("p.note", children);
const tag = (tone, text) => h("span.tag", { tone }, text);
const dot = (tone, text) => h("span", h("i.dot", { tone }), text);
const bar = (share) => h("span.bar", h("i", { style: { width: `${Math.round(100 * share)}%` } }));

function facts(...entries) {
  const fact = ([name, value, detail]) =>
    h("div", h("dt", name), h("dd", value, h("small", detail)));
  return h("dl.facts", entries.map(fact));
}

const MOST_ROWS = 200;

function table(headings, items, cellsOf) {
  const row = (item) =>
    h(
      "tr",
      cellsOf(item).map((cell) => h("td", cell)),
    );
  return [
    h(
      "table",
      h(
        "tr",
        headings.map((text) => h("th", text)),
      ),
      items.slice(0, MOST_ROWS).map(row),
    ),
    items.length > MOST_ROWS && note(`The first ${MOST_ROWS} of ${count(items.length)}.`),
  ];
}

const count = (number) => number.toLocaleString("en");
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const words = (name) => name.replaceAll("_", " ");
const percent = (share) => `${Math.round(100 * share)}%`;
const contains = (text, part) => text.toLowerCase().includes(part.toLowerCase());

function figure(number) {
  if (number == null) return "–";
  const size = Math.abs(number);
  if (size && size < 0.001) return number.toExponential(size < 1e-8 ? 0 : 1).replace(".0e", "e");
  return number.toFixed(size >= 100 ? 0 : size >= 10 ? 1 : size >= 0.1 || !size ? 2 : 3);
}

function duration(seconds) {
  const units = [
    ["d", 86400],
    ["h", 3600],
    ["min", 60],
  ];
  const [unit, size] =
    units.find(([, size]) => seconds >= 2 * size) ??
    (seconds && seconds < 1 ? ["ms", 0.001] : ["s", 1]);
  const amount = seconds / size;
  return `${Number(amount.toFixed(amount < 10 ? 1 : 0))} ${unit}`;
}

/** "2026-01-31T12:00:00" in UTC, or "" for a time that is unknown or beyond the calendar. */
const isoTime = (seconds) => (new Date((seconds ?? NaN) * 1000).toJSON() ?? "").slice(0, 19);
const clock = (seconds) => (isoTime(seconds) ? `${isoTime(seconds).replace("T", " ")} UTC` : "–");
