// One box of the form, and how what is typed in it becomes a value.

const PLAIN_NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const WITH_THOUSANDS = /^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/;

function makeInput({ kind, start, categories, unlisted, unit, zone }) {
  if (kind === "category") {
    const select = make("select");
    for (const [code, name] of Object.entries(categories)) select.append(new Option(name, code));
    if (unlisted !== undefined) select.append(new Option("(another known value)", unlisted));
    select.append(new Option(data.canDefer ? "(a new value)" : "(another value)", UNSEEN), new Option("(missing)", ""));
    select.value = start ?? "";
    return select;
  }
  if (kind === "date") {
    return make("input", {
      type: "datetime-local",
      step: "any",
      value: start === null ? "" : isoDate(toLocal(start, zone)).slice(0, -1),
    });
  }
  // Not type="number": that drops the letters of "10k" without a word, and changes its value under the wheel.
  const value = start === null ? "" : start / (unit?.seconds ?? 1);
  return make("input", { type: "text", placeholder: "missing", spellcheck: false, value });
}

function makeField(j, column) {
  const [input, remark] = [makeInput(column), make("small", { id: `remark-${j}` })];
  input.name = column.name;
  input.dataset.column = j;
  input.setAttribute("aria-describedby", remark.id);
  const unit = (column.zone ?? column.unit)?.name;
  const isWide = column.kind === "date" || Object.values(column.categories).some((name) => name.length > 16);
  return make(
    "label",
    { className: isWide ? "double" : "" },
    make("span", {}, ...breakable(column.label), unit && ` (${unit})`),
    input,
    remark,
  );
}

// Gives `value`, perhaps with a `remark`, or else a `problem`.
function readNumber(typed) {
  const text = typed.replace("−", "-");
  if (WITH_THOUSANDS.test(text)) {
    const value = Number(text.replaceAll(",", ""));
    return { value, remark: `Read as ${value}.` };
  }
  if (/^[-+\d.]*,[\d,.]*$/.test(text))
    return { problem: "This comma is unclear. Use a point for decimals, as in 4.5." };
  if (!PLAIN_NUMBER.test(text)) return { problem: "This is not a number. Use digits only, as in 10000 or 4.5." };
  return Number.isFinite(Number(text)) ? { value: Number(text) } : { problem: "This number is too large." };
}

function remarkOn(column, value) {
  const { usual } = column;
  if (usual && (value < usual.least || value > usual.most)) return usual.remark;
  if (column.whole && column.kind === "number" && !Number.isInteger(value)) return "The data has whole numbers only.";
  return null;
}

function readField(input, column) {
  const text = input.value.trim();
  if (input.validity.badInput) return { problem: "This date is not complete. Give the day and the time." };
  if (column.kind === "text") return { value: input.value || null };
  if (text === "") return { value: NaN };
  if (column.kind === "category") return { value: Number(text) };
  const isDate = column.kind === "date";
  const read = isDate ? { value: fromLocal(input.valueAsNumber / 1000, column.zone) } : readNumber(text);
  if (read.problem) return read;
  const value = read.value * (column.unit?.seconds ?? 1);
  return { value, remark: [read.remark, remarkOn(column, value)].filter(Boolean).join(" ") };
}
