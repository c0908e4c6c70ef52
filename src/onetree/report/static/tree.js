// The tree as data. Nodes are numbered depth first, so a node's left child is the next one.

const data = JSON.parse(byId("tree-data").textContent);
const UNSEEN = -1;

class Tree {
  constructor() {
    const n = data.feature.length;
    this.right = new Int32Array(n);
    this.parent = new Int32Array(n).fill(-1);
    this.below = new Int32Array(n).fill(1); // leaves, in the whole tree
    for (let node = n - 1; node >= 0; node--) {
      if (data.feature[node] < 0) continue;
      const right = (this.right[node] = node + 2 * this.below[node + 1]);
      this.parent[node + 1] = this.parent[right] = node;
      this.below[node] = this.below[node + 1] + this.below[right];
    }
    this.leaves = [];
    this.leafNumber = new Int32Array(n).fill(-1);
    this.countStart = new Int32Array(n + 1);
    for (let node = 0; node < n; node++) {
      if (data.feature[node] < 0) this.leafNumber[node] = this.leaves.push(node) - 1;
      this.countStart[node + 1] = this.countStart[node] + (data.counts?.lengths[node] ?? 0);
    }
    this.sets = data.sets.map(({ unseenLeft, others }) => ({ unseenLeft, others: new Set(others) }));
    this.resize(data.sizes.at(-1));
  }

  // Become one of the slider's pruned trees.
  resize(size) {
    this.size = size;
    this.stops = new Set(size.stops);
  }

  get isWhole() {
    return this.stops.size === 0;
  }
  isLeaf(node) {
    return data.feature[node] < 0 || this.stops.has(node);
  }
  children(node) {
    return [node + 1, this.right[node]];
  }
  column(node) {
    return data.columns[data.feature[node]];
  }
  weight(node) {
    return data.rows ? data.rows[node] : this.below[node];
  }
  share(node) {
    return data.rows ? data.rows[node] / (data.rows[0] || 1) : null;
  }
  answer(node) {
    return this.size.changed[node]?.[0] ?? data.answer[node];
  }
  probability(node) {
    return this.size.changed[node]?.[1] ?? data.probability?.[node];
  }

  leavesUnder(node) {
    if (this.isWhole) return this.below[node];
    return this.isLeaf(node) ? 1 : this.leavesUnder(node + 1) + this.leavesUnder(this.right[node]);
  }

  // The nodes from the root down to this one.
  pathTo(node) {
    const path = [];
    for (let at = node; at >= 0; at = this.parent[at]) path.push(at);
    return path.reverse();
  }

  goesLeft(node, value) {
    if (Number.isNaN(value)) return data.missingLeft[node] === "1";
    if (this.column(node).kind !== "category") return value <= Number(data.test[node]);
    const { unseenLeft, others } = this.sets[data.test[node]];
    return unseenLeft !== others.has(value);
  }

  // The leaf of the whole tree that a row reaches. The row maps column numbers to encoded values.
  route(row) {
    let node = 0;
    while (data.feature[node] >= 0) node = this.goesLeft(node, row[data.feature[node]]) ? node + 1 : this.right[node];
    return node;
  }

  // Up to `most` inner nodes, those with the most rows first.
  busiest(most) {
    const opened = [];
    const waiting = [0].filter((node) => !this.isLeaf(node));
    while (waiting.length && opened.length < most) {
      const node = waiting.sort((a, b) => this.weight(b) - this.weight(a)).shift();
      opened.push(node);
      waiting.push(...this.children(node).filter((child) => !this.isLeaf(child)));
    }
    return opened;
  }

  // [class, share] for each class that the model gave to the node's rows.
  mix(node) {
    const mix = [];
    for (let i = this.countStart[node]; i < this.countStart[node + 1]; i++) {
      mix.push([data.counts.classes[i], data.counts.rows[i] / data.rows[node]]);
    }
    return mix;
  }

  gini(node) {
    return this.mix(node).reduce((sum, [, p]) => sum + p * (1 - p), 0);
  }
  entropy(node) {
    return this.mix(node).reduce((sum, [, p]) => sum + p * Math.log2(1 / p), 0);
  }

  // Whether the test above a node lets a value through to it.
  admits(node, value) {
    return this.goesLeft(this.parent[node], value) === (node === this.parent[node] + 1);
  }

  // What leads to a node, less the categories that tests higher up have ruled out.
  side(node) {
    const j = data.feature[this.parent[node]];
    const steps = this.pathTo(node).filter((at) => at > 0 && data.feature[this.parent[at]] === j);
    const passes = (value) => steps.every((at) => this.admits(at, value));
    const column = data.columns[j];
    const codes = Object.keys(column.categories).map(Number);
    const names = codes.filter(passes).map((code) => column.categories[code]);
    const unseen = column.kind === "category" && passes(UNSEEN);
    return { names, count: names.length + (unseen ? column.size - codes.length : 0), unseen, missing: passes(NaN) };
  }

  // The label of the branch that leads to a node, listing categories in at most about `room` letters.
  branch(node, room = 40) {
    const above = this.parent[node];
    const [column, own, isLeft] = [this.column(above), this.side(node), node === above + 1];
    const onlyMissing = own.missing ? "missing" : "never";
    let text;
    if (column.kind !== "category") {
      const threshold = Number(data.test[above]);
      if (threshold === Infinity) return isLeft ? (own.missing ? "any value" : "not missing") : onlyMissing;
      text = `${isLeft ? "≤" : ">"} ${showValue(column, threshold)}`;
    } else if (!own.count) {
      if (!own.unseen) return onlyMissing;
      text = "a new value";
    } else {
      let letters = 0;
      const listed = own.names.filter((name, i) => (letters += name.length + 2) <= room || i === 0);
      const otherCount = this.side(isLeft ? this.right[above] : above + 1).count;
      if (listed.length === own.count) text = listed.join(", ");
      else if (!listed.length || (otherCount && own.count > otherCount)) text = `the other ${number(own.count)}`;
      else text = `${listed.join(", ")} and ${number(own.count - listed.length)} more`;
    }
    return own.missing && column.hasMissing ? `${text} or missing` : text;
  }

  // That branch as a sentence about its column.
  condition(node) {
    const label = this.branch(node, 200).replace(/^the other/, "one of the other");
    return `${this.column(this.parent[node]).name} ${/^[≤>] /.test(label) ? "" : "is "}${label}`;
  }
}

// The colour of a class or of a value, and of text on it.
function paint(answer) {
  if (data.classes) return data.classes[answer] ?? data.grey;
  const [low, high] = data.range;
  const share = Math.min(1, Math.max(0, (answer - low) / (high - low || 1)));
  return data.ramp[Math.round(share * (data.ramp.length - 1))];
}

const showAnswer = (answer, digits) => (data.classes ? data.classes[answer].name : number(answer, digits));
