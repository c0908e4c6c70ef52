// Joining the parts. Until this has run, the page shows its still picture of the tree.

document.documentElement.classList.add("scripted");
const tree = new Tree();
const view = new View(tree, (node) => showDetails(tree, node));
const clearSearch = setUpSearch(tree, view);
const updateWhatIf = setUpWhatIf(tree, visit);

function resize(place) {
  tree.resize(data.sizes[place]);
  byId("slider").value = place;
  clearSearch();
  showSize(tree);
  updateWhatIf();
  if (tree.size.leaves <= 64) view.show(tree.busiest(63), 0.3);
  else view.showReadable();
}

function visit(node) {
  if (!tree.isWhole) resize(data.sizes.length - 1);
  view.visit(node);
}

byId("slider")?.addEventListener("input", ({ target }) => resize(Number(target.value)));
for (const table of document.querySelectorAll("table.list")) {
  if (table.matches(".rules") || table.rows.length > 8) makeSortable(table);
}
// In a notebook's frame a link to "#..." would load the notebook itself, so links are followed here.
for (const link of document.querySelectorAll("a[href^='#']")) {
  link.onclick = (event) => {
    event.preventDefault();
    if (link.dataset.leaf) return visit(tree.leaves[link.dataset.leaf]);
    const section = byId(link.getAttribute("href").slice(1));
    section.tabIndex = -1;
    section.focus({ preventScroll: true });
    section.scrollIntoView();
  };
}
showLegend();
showSize(tree);
view.showReadable();
// A page in a hidden tab or notebook cell has no size yet, and is laid out when it gets one.
if (!view.viewport.offsetWidth) {
  const observer = new ResizeObserver(() => {
    if (!view.viewport.offsetWidth) return;
    observer.disconnect();
    view.showReadable();
  });
  observer.observe(view.viewport);
}
