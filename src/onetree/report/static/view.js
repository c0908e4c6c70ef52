// The tree on the page: folding, zooming and selecting. Only the unfolded nodes exist as elements.

const READABLE = 0.78; // the smallest zoom at which the tree opens
const WHOLE_READABLE = 0.68; // or this, if nothing need then be folded
const MOST_UNFOLDED = 255;

class View {
  constructor(tree, onSelect) {
    Object.assign(this, { tree, onSelect, open: new Set(), selected: 0, zoom: 1, items: new Map() });
    this.viewport = byId("viewport");
    this.canvas = byId("canvas");
    this.listen();
  }

  draw() {
    const items = [];
    const waiting = [[0, null]];
    while (waiting.length) {
      const [node, above] = waiting.pop();
      const isOpen = this.open.has(node) && !this.tree.isLeaf(node);
      const item = { ...makeBox(this.tree, node, isOpen), depth: above ? above.depth + 1 : 0, children: [] };
      items.push(item);
      above?.children.push(item);
      if (isOpen) waiting.push([this.tree.right[node], item], [node + 1, item]);
    }
    const branches = byId("branches");
    this.canvas.replaceChildren(branches, ...items.flatMap(({ box, label }) => (label ? [label, box] : [box])));
    for (const item of items) {
      [item.width, item.height] = [item.box.offsetWidth, item.box.offsetHeight];
      [item.labelWidth, item.labelHeight] = item.label ? [item.label.offsetWidth, item.label.offsetHeight + 6] : [0, 0];
    }
    Object.assign(this, layOut(items));
    const place = (element, x, y) => Object.assign(element.style, { left: `${x}px`, top: `${y}px` });
    for (const item of items) {
      place(item.box, item.x - item.width / 2, item.y);
      if (item.label) place(item.label, item.x - item.labelWidth / 2, item.y - item.labelHeight);
    }
    branches.replaceChildren(...items.flatMap((item) => makeBranches(this.tree, item)));
    this.items = new Map(items.map((item) => [item.node, item]));
    this.setZoom(this.zoom);
    this.select(this.tree.pathTo(this.selected).findLast((node) => this.items.has(node)));
  }

  select(node) {
    this.selected = node;
    const path = new Set(node ? this.tree.pathTo(node) : []);
    for (const item of this.items.values()) {
      item.box.classList.toggle("selected", item.node === node && node > 0);
      for (const part of [item.label, item.branch]) part?.classList.toggle("taken", path.has(item.node));
      for (const button of item.box.querySelectorAll("button")) button.tabIndex = item.node === node ? 0 : -1;
    }
    this.onSelect(node);
  }

  setZoom(zoom) {
    this.zoom = Math.min(2.5, Math.max(0.05, zoom));
    Object.assign(this.canvas.style, { width: `${this.width}px`, height: `${this.height}px`, scale: this.zoom });
    Object.assign(byId("extent").style, {
      width: `${this.width * this.zoom}px`,
      height: `${this.height * this.zoom}px`,
    });
  }

  // Zoom, keeping the point under the pointer, or else the middle of the view, where it is.
  zoomBy(factor, pointer) {
    const frame = this.viewport.getBoundingClientRect();
    const [x, y] = pointer ?? [frame.x + frame.width / 2, frame.y + frame.height / 2];
    const before = this.canvas.getBoundingClientRect();
    this.setZoom(this.zoom * factor);
    const after = this.canvas.getBoundingClientRect();
    const grown = after.width / before.width;
    this.viewport.scrollBy(after.x + (x - before.x) * grown - x, after.y + (y - before.y) * grown - y);
  }

  zoomToFit({ width, height }) {
    const tallest = parseFloat(getComputedStyle(this.viewport).maxHeight);
    return Math.min(1, (this.viewport.offsetWidth - 4) / width, (tallest - 4) / height);
  }

  show(opened, leastZoom = 0) {
    this.open = new Set(opened);
    this.draw();
    this.setZoom(Math.max(leastZoom, this.zoomToFit(this)));
    this.centre(0);
  }

  // Unfold, busiest first, each node that still leaves the whole picture readable.
  showReadable() {
    const order = this.tree.busiest(63);
    this.show(order);
    if (this.zoom >= WHOLE_READABLE && order.length === this.tree.size.leaves - 1) return;
    const opened = new Set([0]);
    const trial = (item) => {
      const below = opened.has(item.node) ? item.children.map(trial) : [];
      return [{ ...item, children: below.map(([child]) => child) }, ...below.flat()];
    };
    for (const node of order.slice(1)) {
      if (!opened.has(this.tree.parent[node]) || !this.tree.weight(node)) continue;
      opened.add(node);
      if (this.zoomToFit(layOut(trial(this.items.get(0)))) < READABLE) opened.delete(node);
    }
    this.show(opened, READABLE - 0.02);
  }

  centre(node) {
    const [frame, box] = [this.viewport, this.items.get(node).box].map((element) => element.getBoundingClientRect());
    this.viewport.scrollBy(
      box.x + box.width / 2 - frame.x - frame.width / 2,
      box.y + box.height / 2 - frame.y - frame.height / 2,
    );
  }

  reveal(node) {
    for (const above of this.tree.pathTo(node).slice(0, -1)) this.open.add(above);
    this.selected = node;
    this.zoom = Math.max(this.zoom, READABLE);
    this.draw();
    this.centre(this.selected);
  }

  // Reveal a node from elsewhere on the page, and take the reader there.
  visit(node) {
    this.reveal(node);
    const card = this.items.get(this.selected).box.firstChild;
    card.scrollIntoView({ block: "center", inline: "center" });
    card.focus({ preventScroll: true });
  }

  // Fold or unfold a node, keeping it where it is on the screen.
  toggle(node) {
    const before = this.items.get(node).box.getBoundingClientRect();
    if (!this.open.delete(node)) this.open.add(node);
    this.selected = node;
    this.draw();
    const { box, children } = this.items.get(node);
    const after = box.getBoundingClientRect();
    this.viewport.scrollBy(after.x + after.width / 2 - before.x - before.width / 2, after.y - before.y);
    for (const child of children) child.box.scrollIntoView({ block: "nearest", inline: "nearest" });
    box.lastChild.focus({ preventScroll: true });
  }

  step(key) {
    const [node, { tree }] = [this.selected, this];
    const level = [...this.items.values()].filter((item) => item.depth === this.items.get(node).depth);
    const place = level.findIndex((item) => item.node === node);
    if (key === "ArrowDown" && !tree.isLeaf(node) && !this.open.has(node)) this.toggle(node);
    const next = {
      ArrowUp: tree.parent[node],
      ArrowDown: tree.isLeaf(node) ? node : node + 1,
      ArrowLeft: level[place - 1]?.node,
      ArrowRight: level[place + 1]?.node,
    }[key];
    if (!this.items.has(next)) return;
    this.select(next);
    this.items.get(next).box.firstChild.focus();
  }

  listen() {
    const { viewport } = this;
    this.canvas.onclick = ({ target }) => {
      const box = target.closest(".node");
      if (!box) return;
      if (target.closest(".toggle") || box.matches(".folded")) this.toggle(Number(box.dataset.node));
      else this.select(Number(box.dataset.node));
    };
    this.canvas.onkeydown = (event) => {
      if (!event.key.startsWith("Arrow") || event.altKey) return;
      event.preventDefault();
      this.step(event.key);
    };
    viewport.onpointerdown = (event) => {
      const isOnPaper = event.target !== viewport && !event.target.closest("button");
      if (event.pointerType === "mouse" && event.button === 0 && isOnPaper) viewport.setPointerCapture(event.pointerId);
    };
    viewport.onpointermove = (event) => {
      if (event.pointerType !== "mouse" || !viewport.hasPointerCapture(event.pointerId)) return;
      viewport.scrollBy(-event.movementX, -event.movementY);
    };
    viewport.addEventListener(
      "wheel",
      (event) => {
        if (!event.ctrlKey && !event.metaKey) return;
        event.preventDefault();
        this.zoomBy(Math.exp(-Math.max(-30, Math.min(30, event.deltaY)) / 150), [event.clientX, event.clientY]);
      },
      { passive: false },
    );
    byId("zoom-in").onclick = () => this.zoomBy(1.25);
    byId("zoom-out").onclick = () => this.zoomBy(0.8);
    byId("fit").onclick = () => this.setZoom(this.zoomToFit(this));
    byId("fold").onclick = () => this.show([]);
    byId("unfold").onclick = () => this.show(this.tree.busiest(MOST_UNFOLDED), 0.3);
    if (this.tree.leaves.length > MOST_UNFOLDED + 1) byId("unfold").textContent = "Unfold the busiest";
  }
}
