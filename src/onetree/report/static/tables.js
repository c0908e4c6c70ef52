// Sorting a table by a click on a column's heading.

function makeSortable(table) {
  const body = table.tBodies[0];
  const headings = [...table.querySelectorAll("thead th")];
  const collator = new Intl.Collator("en", { numeric: true });
  headings.forEach((heading, i) => {
    if (!heading.textContent) return;
    const button = make("button", {}, ...heading.childNodes);
    heading.append(button);
    button.onclick = () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      const isNumbers = [...body.rows].some((row) => row.cells[i].dataset.order);
      const compare = (a, b) => {
        if (!isNumbers) return sign * collator.compare(a.textContent, b.textContent);
        // Cells without a figure go last either way.
        return !a.dataset.order - !b.dataset.order || sign * (a.dataset.order - b.dataset.order) || 0;
      };
      body.append(...[...body.rows].sort((a, b) => compare(a.cells[i], b.cells[i])));
    };
  });
}
