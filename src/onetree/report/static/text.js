// Making elements and wording numbers. Names only ever enter the page as text nodes.

const byId = (id) => document.getElementById(id);

// Children that are null, false or empty are left out.
function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

// A name that wraps after its underscores, not in the middle of a word.
const breakable = (text) => text.split(/(?<=_)/).flatMap((part) => [part, make("wbr")]);

function shape(tag, attributes) {
  const element = document.createElementNS(byId("hatch").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function painted(className, colour) {
  const element = make("i", { className });
  element.style.background = colour;
  return element;
}

// Words around a list of categories. The macro `clause` in blocks.html builds the same elements.
function makeClause([before, names, after]) {
  const hidden = names.length > data.listedNames + 1 ? names.length - data.listedNames : 0;
  const clause = make("span", { className: "clause" }, before);
  names.forEach((name, i) => {
    const className = hidden && i >= data.listedNames ? "name extra" : "name";
    clause.append(" ", make("span", { className }, ...breakable(name)));
  });
  if (hidden) clause.append(" ", make("button", { className: "more", ariaExpanded: "false" }, `and ${hidden} more`));
  if (after) clause.append(` ${after}`);
  return clause;
}

function toggleList(button) {
  const clause = button.closest(".clause");
  const isOpen = clause.classList.toggle("opened");
  button.ariaExpanded = String(isOpen);
  button.textContent = isOpen ? "show fewer" : `and ${clause.querySelectorAll(".extra").length} more`;
}

function number(value, digits = 4) {
  if (value && (Math.abs(value) < 1e-5 || Math.abs(value) >= 1e15)) return value.toPrecision(digits);
  const isLarge = Math.abs(value) >= 10 ** (digits - 1);
  const precision = isLarge ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  return value.toLocaleString("en", { ...precision, signDisplay: "negative" });
}

function fixed(value, places) {
  const precision = { minimumFractionDigits: places, maximumFractionDigits: places };
  return value.toLocaleString("en", { ...precision, signDisplay: "negative" });
}

const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

// Never 0% for something, nor 100% for less than all.
function percent(share, places = 1) {
  const step = 10 ** -places;
  if (share > 0 && share * 100 < step) return `<${step.toFixed(places)}%`;
  if (share < 1 && share * 100 > 100 - step + 1e-9) return `>${(100 - step).toFixed(places)}%`;
  return `${(share * 100).toFixed(places)}%`;
}

// Seconds since 1970 in UTC, within the years 1 to 9999.
function isoDate(seconds) {
  return new Date(Math.round(Math.min(Math.max(seconds, -62135596800), 253402300799) * 1000)).toISOString();
}

// Seconds since 1970 in UTC as those by the clocks of a column's time zone, if it has one.
function toLocal(seconds, zone) {
  return zone?.offset === null ? localSeconds(seconds, zone.name) : seconds + (zone?.offset ?? 0);
}

// The other way. Of a time that the clocks show twice, it gives the first.
function fromLocal(local, zone) {
  const [before, after] = [local - 86400, local + 86400].map((near) => local - Math.round(toLocal(near, zone) - near));
  const fits = (seconds) => Math.abs(toLocal(seconds, zone) - local) < 1;
  return fits(before) || !fits(after) ? before : after;
}

// A value of a row, from the number that stands for it.
function showValue(column, value) {
  if (Number.isNaN(value)) return "missing";
  if (column.kind === "category") return column.categories[value] ?? "another value";
  if (column.kind === "duration") return `${number(value / column.unit.seconds, 8)} ${column.unit.name}`;
  if (column.kind === "number") return String(value);
  return isoDate(toLocal(value, column.zone))
    .replace("T", " ")
    .replace(/( 00:00:00)?\.000Z$|Z$/, "");
}

// Does `change`, and then scrolls so that `element` is where it was in the window.
function keepInPlace(element, change) {
  const before = element.getBoundingClientRect().top;
  change();
  scrollBy(0, element.getBoundingClientRect().top - before);
}
