// Making elements and wording numbers. Names only ever enter the page as text nodes.

const byId = (id) => document.getElementById(id);

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

// A name that wraps after its underscores, not in the middle of a word.
const breakable = (text) => text.split(/(?<=_)/).flatMap((part) => [part, make("wbr")]);

function shape(tag, attributes) {
  const element = document.createElementNS(byId("branches").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function painted(className, colour) {
  const element = make("i", { className });
  element.style.background = colour;
  return element;
}

function number(value, digits = 4) {
  if (value && (Math.abs(value) < 1e-5 || Math.abs(value) >= 1e15)) return value.toPrecision(digits);
  const isLarge = Math.abs(value) >= 10 ** (digits - 1);
  return value.toLocaleString("en", isLarge ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits });
}

const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

// Never 0% for something, nor 100% for less than all.
function percent(share, places = 0) {
  const step = 10 ** -places;
  if (share > 0 && share * 100 < step) return `<${step.toFixed(places)}%`;
  if (share < 1 && share * 100 > 100 - step) return `>${(100 - step).toFixed(places)}%`;
  return `${(share * 100).toFixed(places)}%`;
}

// Seconds since 1970 in UTC, within the years 1 to 9999.
function isoDate(seconds) {
  return new Date(Math.round(Math.min(Math.max(seconds, -62135596800), 253402300799) * 1000)).toISOString();
}

function showValue(column, value) {
  if (Number.isNaN(value)) return "missing";
  if (column.kind === "category") return column.categories[value] ?? "another value";
  if (column.kind === "number") return String(value);
  return isoDate(value)
    .replace("T", " ")
    .replace(/( 00:00:00)?\.000Z$|Z$/, "");
}
