// The table of files: its order, and its links to the source.

const sortButtons = [...document.querySelectorAll("[data-sort]")];
const fileRows = [...byId("files").querySelectorAll("tbody tr")]; // by path

// `state.sort` is a column's name, after a "-" if the largest come first.
function drawFiles() {
  const sign = state.sort.startsWith("-") ? -1 : 1;
  const column = Math.max(sortButtons.findIndex((control) => control.dataset.sort === state.sort.replace(/^-/, "")), 0);
  const keyed = fileRows.map((row, index) => ({ row, key: column ? parseFloat(row.cells[column].textContent) : index }));
  // A file without a score comes last either way.
  keyed.sort((a, b) => isNaN(a.key) - isNaN(b.key) || sign * (a.key - b.key) || 0);
  byId("files").querySelector("tbody").append(...keyed.map(({ row }) => row));
  for (const [index, control] of sortButtons.entries()) {
    control.parentElement.ariaSort = index !== column ? null : sign < 0 ? "descending" : "ascending";
  }
}

function setUpFiles() {
  for (const control of sortButtons) {
    const name = control.dataset.sort;
    // The first click puts the lowest score or the highest count on top.
    const [first, second] = ["file", "score"].includes(name) ? [name, `-${name}`] : [`-${name}`, name];
    control.onclick = () => go({ sort: state.sort === first ? second : first });
  }
  for (const link of document.querySelectorAll("[data-path]")) {
    link.disabled = !sources.has(link.dataset.path);
    link.onclick = () => {
      go({ view: "source", file: link.dataset.path, at: "" });
      byId("file").focus();
    };
  }
}
