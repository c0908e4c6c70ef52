// What stands around the tree: the selected node's details, the legend, the search and the size slider.

const MOST_IN_LEGEND = 40;

function distributionFigure(tree, node) {
  const [found, column] = [data.distributions[node], tree.column(node)];
  if (!found) return null;
  let scale;
  if (found.names) {
    const sides = [found.names.slice(0, found.cut), found.names.slice(found.cut)];
    scale = sides.map((names) => make("span", {}, names.join(", ")));
  } else {
    scale = found.ends.map((end) => make("span", {}, end));
  }
  const cut = found.names ? "the two branches" : showValue(column, data.test[node]);
  const note = `Rows by ${column.name}. The line ${found.names ? "parts" : "is at"} ${cut}. Bars of very few rows are left out.`;
  return make(
    "figure",
    {},
    histogram(node),
    make("div", { className: "scale" }, ...scale),
    make("p", { className: "note" }, note),
  );
}

function showDetails(tree, node) {
  const [isLeaf, leaf] = [tree.isLeaf(node), tree.leafNumber[node]];
  const list = make("dl");
  const add = (term, ...value) => list.append(make("dt", {}, term), make("dd", {}, ...value));
  if (data.rows) add("Fitted rows", `${number(data.rows[node])} (${percent(tree.share(node), 1)})`);
  if (data.rows?.[node] && data.counts) {
    const mix = tree.mix(node).sort((a, b) => b[1] - a[1]);
    const line = ([k, share]) =>
      make("div", {}, painted("swatch", paint(k).colour), `${showAnswer(k)}: ${percent(share)}`);
    add("Classes", ...mix.slice(0, 4).map(line), mix.length > 4 && `and ${mix.length - 4} more`);
    add("Impurity", `Gini ${tree.gini(node).toFixed(2)}, entropy ${tree.entropy(node).toFixed(2)}`);
  } else if (data.rows?.[node] && data.spread) {
    add("Mean", `${number(tree.answer(node), 6)} (SD ${number(data.spread[node], 3)})`);
  }
  if (isLeaf && data.probability) add("Probability", tree.probability(node).toFixed(3));
  if (leaf >= 0 && data.audited) add("Fidelity", data.audited[leaf] ?? "not measured");
  if (leaf >= 0 && data.proof) add("Proof", data.proof[leaf]);
  if (!isLeaf) {
    const side = (value) => (tree.goesLeft(node, value) ? "go left" : "go right");
    add("Missing values", side(NaN));
    if (tree.column(node).kind === "category") add("New values", side(UNSEEN));
  }
  const steps = tree
    .pathTo(node)
    .slice(1)
    .map((at) => make("li", {}, tree.condition(at)));
  const title = isLeaf
    ? `${leaf < 0 ? "Pruned leaf" : `Leaf ${leaf}`}: ${showAnswer(tree.answer(node), 6)}`
    : `Test on ${tree.column(node).name}`;
  const parts = [
    make("h3", {}, title),
    isLeaf ? null : distributionFigure(tree, node),
    list,
    node ? make("ol", { className: "steps", ariaLabel: "The path here" }, ...steps) : null,
    node ? null : make("p", { className: "note" }, "Select any box to see its details."),
  ];
  byId("details").replaceChildren(...parts.filter(Boolean));
}

function showLegend() {
  const entry = (...parts) => byId("legend").append(make("li", {}, ...parts));
  if (!data.classes) {
    const ramp = painted("ramp", `linear-gradient(90deg, ${data.ramp.map((step) => step.colour)})`);
    entry(number(data.range[0]), ramp, number(data.range[1]));
  } else if (data.classes.length <= MOST_IN_LEGEND) {
    entry(make("em", {}, "Classes:"));
    for (const { colour, name } of data.classes) entry(painted("swatch", colour), name);
  }
  const isMixed = (found) => found.bars.flat().some(([, k]) => k < 0);
  if (data.classes && Object.values(data.distributions).some(isMixed))
    entry(painted("swatch", data.grey.colour), "mixed");
  const measure = data.impurity === "gini" ? "Gini" : "Entropy";
  if (data.counts) entry(make("em", {}, `${measure} is 0 where all rows have one class.`));
  if (data.rows?.includes(0)) entry(make("em", {}, "Boxes with no real rows were learned from made-up ones."));
  if (data.spread) entry(make("em", {}, "SD is the standard deviation over a box's rows."));
}

// The nodes whose column, category, answer or leaf number fits, those with the most rows first.
function matches(tree, query) {
  const fits = (text) => text.toLowerCase().includes(query);
  const columns = Object.entries(data.columns);
  const named = new Set(columns.filter(([, column]) => fits(column.name)).map(([j]) => Number(j)));
  const codes = new Map(
    columns.map(([j, { categories }]) => [Number(j), Object.keys(categories).filter((code) => fits(categories[code]))]),
  );
  const classes = data.classes?.map(({ name }) => fits(name));
  const leaf = /^(leaf *)?\d+$/.test(query) ? Number(query.replace("leaf", "")) : null;
  const found = [];
  for (let node = 0; node < data.feature.length; node += tree.isLeaf(node) ? 2 * tree.below[node] - 1 : 1) {
    const j = data.feature[node];
    let isMatch = classes?.[tree.answer(node)] || tree.leafNumber[node] === leaf;
    if (!tree.isLeaf(node)) isMatch = named.has(j) || codes.get(j).length > 0;
    if (isMatch) found.push(node);
  }
  const title = (node) => (tree.isLeaf(node) ? showAnswer(tree.answer(node)) : tree.column(node).name);
  const rank = new Map(
    found.map((node) => [node, tree.leafNumber[node] === leaf || title(node).toLowerCase() === query]),
  );
  return found.sort((a, b) => rank.get(b) - rank.get(a) || tree.weight(b) - tree.weight(a));
}

// Gives a function that clears the search.
function setUpSearch(tree, view) {
  let [found, place] = [[], 0];
  const go = () => {
    const none = byId("search").value.trim() ? "nothing found" : "";
    byId("found").value = found.length ? `${place + 1} of ${number(found.length)}` : none;
    if (found.length) view.reveal(found[place]);
  };
  byId("search").oninput = ({ target }) => {
    const query = target.value.trim().toLowerCase();
    [found, place] = [query ? matches(tree, query) : [], 0];
    go();
  };
  const next = (event) => {
    event.preventDefault();
    place = (place + 1) % (found.length || 1);
    go();
  };
  // A notebook's frame lets no form be submitted, so this listens for the click that Enter also makes.
  byId("search-form").querySelector("button").onclick = next;
  return () => {
    byId("search").value = byId("found").value = "";
    found = [];
  };
}

function showSize(tree) {
  const { leaves, fidelity } = tree.size;
  const measured = fidelity === null ? "" : `: ${data.classes ? percent(fidelity, 1) : `R² ${fidelity.toFixed(3)}`}`;
  const text = counted(leaves, "leaf", "leaves") + measured;
  if (byId("slider")) {
    byId("slider").ariaValueText = text;
    const remark = tree.isWhole ? "The whole tree. Drag to prune it." : "Only the picture is pruned.";
    byId("size-text").replaceChildren(make("strong", {}, text), " ", make("small", {}, remark));
  }
  if (!byId("frontier")) return;
  const [most, low, high] = byId("frontier").dataset.scale.split(" ").map(Number);
  const marker = {
    cx: `${(100 * Math.log(leaves)) / Math.log(most)}%`,
    cy: `${(100 * (high - fidelity)) / (high - low)}%`,
  };
  byId("marker").replaceWith(shape("circle", { id: "marker", r: fidelity === null ? 0 : 6, ...marker }));
}
