// One node as a box, and where the boxes go.

const GAP = 12; // between neighbours
const DROP = 38; // of a branch's curve
const MARGIN = 16;

function mixBar(tree, node) {
  const parts = tree.mix(node).map(([k, share]) => {
    const part = painted("", paint(k).colour);
    part.style.flexGrow = share * 100;
    return part;
  });
  return parts.length ? make("span", { className: "mix" }, ...parts) : null;
}

// The tested column's distribution, with a line where the test parts it.
function histogram(node) {
  const found = data.distributions[node];
  if (!found) return null;
  const total = (bar) => bar.reduce((sum, [rows]) => sum + rows, 0);
  const tallest = Math.max(...found.bars.map(total));
  const svg = shape("svg", {
    class: "histogram",
    viewBox: `0 0 ${found.bars.length} 100`,
    preserveAspectRatio: "none",
  });
  found.bars.forEach((bar, x) => {
    let y = 100;
    for (const [rows, answer] of bar) {
      const height = (rows / total(bar)) * Math.max(5, (92 * total(bar)) / tallest); // a thin bar must still show
      svg.append(shape("rect", { x: x + 0.06, y: (y -= height), width: 0.88, height, fill: paint(answer).colour }));
    }
  });
  svg.append(shape("line", { x1: found.cut, x2: found.cut, y1: 0, y2: 100 }));
  return svg;
}

function facts(tree, node) {
  const lines = [];
  if (tree.isLeaf(node) && data.probability) lines.push(`probability ${tree.probability(node).toFixed(2)}`);
  if (!data.rows) return lines;
  if (!data.rows[node]) return [...lines, "no real rows"];
  const share = `${percent(tree.share(node))} of rows`;
  let spread = data.spread && `SD ${number(data.spread[node], 2)}`;
  if (data.counts) {
    spread =
      data.impurity === "gini" ? `Gini ${tree.gini(node).toFixed(2)}` : `entropy ${tree.entropy(node).toFixed(2)}`;
  }
  if (tree.isLeaf(node)) return [...lines, share, spread];
  if (!data.classes) return [share, [`mean ${number(data.answer[node])}`, spread].filter(Boolean).join(", ")];
  return [[share, spread].filter(Boolean).join(", ")];
}

function makeBox(tree, node, isOpen) {
  const isLeaf = tree.isLeaf(node);
  const text = isLeaf ? showAnswer(tree.answer(node)) : tree.column(node).name;
  const title = make("strong", {}, make("span", {}, ...breakable(text)));
  const lines = facts(tree, node).map((fact) => fact && make("small", {}, fact));
  const card = make("button", { className: "card", title: text, tabIndex: -1 }, title);
  card.append(...[isLeaf ? null : histogram(node), mixBar(tree, node), ...lines].filter(Boolean));
  const box = make("div", { className: `node ${isLeaf ? "leaf" : isOpen ? "open" : "folded"}` }, card);
  box.dataset.node = node;
  if (isLeaf) {
    const { colour, ink } = paint(tree.answer(node));
    Object.assign(title.style, { background: colour, color: ink });
    card.style.borderColor = colour;
    const leaf = tree.leafNumber[node];
    const status = data.proof?.[leaf] === "proven" ? ", proven ✓" : "";
    box.append(make("small", { className: "tag" }, leaf < 0 ? "pruned here" : `leaf ${leaf}${status}`));
  } else {
    const label = isOpen ? "−" : `+ ${counted(tree.leavesUnder(node), "leaf", "leaves")}`;
    const toggle = make("button", { className: "toggle", tabIndex: -1, ariaExpanded: String(isOpen) }, label);
    if (isOpen) toggle.ariaLabel = toggle.title = "Fold";
    box.append(toggle);
  }
  if (!node) return { node, box };
  const [condition, { kind }] = [tree.condition(node), tree.column(tree.parent[node])];
  card.ariaLabel = `If ${condition}: ${isLeaf ? "answer" : "test"} ${text}. ${facts(tree, node).join(", ")}`;
  return { node, box, label: make("span", { className: `branch ${kind}`, title: condition }, tree.branch(node)) };
}

// Sets x and y on measured items, which are in depth-first order. Siblings are pushed together until they meet.
function layOut(items) {
  for (const item of [...items].reverse()) {
    const reach = Math.max(item.width, item.labelWidth) / 2;
    item.outline = [[-reach, reach]];
    if (!item.children.length) continue;
    const [left, right] = item.children.map((child) => child.outline);
    const half = (GAP + Math.max(...left.slice(0, right.length).map(([, end], i) => end - right[i][0]))) / 2;
    item.children.forEach((child, side) => (child.x = side ? half : -half));
    for (let i = 0; i < Math.max(left.length, right.length); i++) {
      item.outline.push([
        left[i] ? left[i][0] - half : right[i][0] + half,
        right[i] ? right[i][1] + half : left[i][1] - half,
      ]);
    }
  }
  const { outline } = items[0];
  items[0].x = MARGIN - Math.min(...outline.map(([start]) => start));
  for (const item of items) for (const child of item.children) child.x += item.x;
  let bottom = MARGIN - DROP;
  outline.forEach((_, depth) => {
    const level = items.filter((item) => item.depth === depth);
    const turn = bottom + DROP;
    const y = turn + Math.max(...level.map((item) => item.labelHeight));
    for (const item of level) Object.assign(item, { y, turn, start: bottom });
    bottom = y + Math.max(...level.map((item) => item.height));
  });
  return { width: items[0].x + Math.max(...outline.map(([, end]) => end)) + MARGIN, height: bottom + MARGIN };
}

function makeBranches(tree, item) {
  const thickness = (node) => (data.rows ? 1.5 + 24 * tree.share(node) : 2.5);
  // A branch to an inner node takes a class's colour only where that class is the majority.
  const isClear = (node) =>
    tree.isLeaf(node) || (data.rows && (!data.counts || tree.mix(node).some(([, p]) => p >= 0.5)));
  return item.children.map((child, side) => {
    const x = item.x + (side - 0.5) * thickness(item.children[1 - side].node);
    const [start, end] = [child.start - 6, child.turn + 4];
    const middle = (start + end) / 2;
    return (child.branch = shape("path", {
      d: `M${x} ${item.y + 8}V${start}C${x} ${middle} ${child.x} ${middle} ${child.x} ${end}V${child.y + 4}`,
      stroke: (isClear(child.node) ? paint(tree.answer(child.node)) : data.grey).branch,
      "stroke-width": thickness(child.node),
    }));
  });
}
