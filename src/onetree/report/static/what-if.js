// The form that sends a typed row through the tree.

function makeField(j, column) {
  const { start } = column;
  let input;
  if (column.kind === "category") {
    const options = Object.entries(column.categories).map(([code, name]) => new Option(name, code));
    input = make("select", {}, ...options, new Option("(another value)", UNSEEN), new Option("(missing)", ""));
    input.value = start === null ? "" : start in column.categories ? start : UNSEEN;
  } else if (column.kind === "date") {
    input = make("input", {
      type: "datetime-local",
      step: "any",
      value: start === null ? "" : isoDate(start).slice(0, -1),
    });
  } else {
    input = make("input", { type: "number", step: "any", placeholder: "missing", value: start ?? "" });
  }
  input.name = column.name;
  input.dataset.column = j;
  return make("label", {}, make("span", {}, ...breakable(column.name), column.kind === "date" && " (UTC)"), input);
}

function readField(input) {
  if (input.value === "") return NaN;
  return input.type === "datetime-local" ? input.valueAsNumber / 1000 : Number(input.value);
}

// Gives a function that works the answer out again.
function setUpWhatIf(tree, visit) {
  const fields = Object.entries(data.columns).map(([j, column]) => makeField(j, column));
  const inputs = fields.map((field) => field.lastChild);
  byId("row-form").append(...(fields.length ? fields : ["This tree tests no column."]));
  byId("row-form").onsubmit = (event) => event.preventDefault();
  let end = 0;
  const update = () => {
    const bad = inputs.find((input) => input.validity.badInput);
    byId("show-path").disabled = Boolean(bad);
    if (bad) {
      byId("outcome").replaceChildren(
        `No answer: the box for ${bad.name} does not hold a ${bad.type === "number" ? "number" : "whole date"}.`,
      );
      return byId("path").replaceChildren();
    }
    const row = Object.fromEntries(inputs.map((input) => [input.dataset.column, readField(input)]));
    end = tree.route(row);
    const [path, leaf, answer] = [tree.pathTo(end), tree.leafNumber[end], data.answer[end]];
    const result = make("strong", { id: "answer" }, showAnswer(answer, 6));
    Object.assign(result.style, { background: paint(answer).colour, color: paint(answer).ink });
    const stop = path.find((node) => tree.isLeaf(node));
    const remarks = [
      `Leaf ${leaf}${data.probability ? `, probability ${data.probability[end].toFixed(2)}` : ""}.`,
      data.audited && `Fidelity in this leaf: ${data.audited[leaf] ?? "not measured"}.`,
      data.proof && `Proof: ${data.proof[leaf]}.`,
      !tree.isWhole &&
        `Pruned to ${counted(tree.size.leaves, "leaf", "leaves")}, the tree says ${showAnswer(tree.answer(stop), 6)}.`,
    ];
    byId("outcome").replaceChildren(
      make("h3", {}, "The tree says"),
      result,
      make("p", {}, remarks.filter(Boolean).join(" ")),
    );
    const tested = new Set(path.map((node) => String(data.feature[node])));
    for (const input of inputs) input.parentNode.classList.toggle("tested", tested.has(input.dataset.column));
    byId("path").replaceChildren(
      ...path.slice(1).map((node) => {
        const j = data.feature[tree.parent[node]];
        const text = Number.isNaN(row[j]) ? `${data.columns[j].name} is missing` : tree.condition(node);
        const value = `here: ${showValue(data.columns[j], row[j])}`;
        return make(
          "li",
          {},
          text,
          " ",
          make("small", {}, Number.isNaN(row[j]) ? `takes the branch “${tree.branch(node)}”` : value),
        );
      }),
    );
  };
  byId("row-form").oninput = update;
  byId("show-path").onclick = () => visit(end);
  update();
  return update;
}
