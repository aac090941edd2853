// The kill matrix: mutants by pitfall down the side, tests by kind across the top.

const SHAPES = { assertion: "●", crash: "▲", timeout: "■" };

// A mutant without a pitfall goes by its folder. The hunks of a fix are all one group.
const groupOf = (mutant) => (report.fix ? "fix" : (mutant.pitfall ?? mutant.id.slice(0, mutant.id.lastIndexOf("/") + 1)));

function markOf(cell) {
  if (cell.claim === false) return ["false-claim", "✗"];
  if (!cell.how) return ["passes", "·"];
  if (cell.seeds < report.seeds) return ["lucky", String(cell.seeds)];
  return [cell.claim ? `${cell.how} claimed` : cell.how, SHAPES[cell.how]];
}

function matrixHead(columns, startsKind) {
  const kinds = [];
  for (const column of columns) {
    if (startsKind.has(column)) kinds.push({ name: report.tests[column].kind, span: 0 });
    kinds.at(-1).span++;
  }
  const kindCell = ({ name, span }) =>
    make("th", { scope: "colgroup", colSpan: span, className: "kind first" }, name);
  const testCell = (column) => {
    const test = report.tests[column];
    const className = startsKind.has(column) ? "test first" : "test";
    return make("th", { scope: "col", className, title: test.id }, make("span", {}, test.name));
  };
  const corner = (name, className) => make("th", { scope: "col", rowSpan: 2, className }, name);
  return make(
    "thead",
    {},
    make("tr", {}, corner("Pitfall", "corner"), corner("Mutant", "corner mutant"), kinds.map(kindCell), corner("Verdict", "corner verdict first")),
    make("tr", {}, columns.map(testCell)),
  );
}

function matrixRow(mutant, columns, startsKind, startsGroup) {
  const cells = columns.map((column) => {
    const cell = mutant.cells[column] ?? {};
    const [look, shape] = markOf(cell);
    const control = button(`mark ${look}`, () => openDetail(mutant, column), shape);
    control.ariaLabel = control.title = `${report.tests[column].name} ${cellInWords(cell)}`;
    return make("td", { className: startsKind.has(column) ? "first" : "" }, control);
  });
  const label = mutant.label && mutant.title && make("code", {}, mutant.label);
  const row = make(
    "tr",
    { className: startsGroup ? "group" : "" },
    make("td", { className: "pitfall" }, startsGroup && (mutant.pitfall ?? make("span", { className: "muted" }, groupOf(mutant)))),
    make("th", { scope: "row", className: "mutant" }, button("link", () => openDetail(mutant), label, nameOf(mutant))),
    cells,
    make("td", { className: "verdict first" }, badge(mutant)),
  );
  for (const control of row.querySelectorAll("button")) control.tabIndex = -1;
  return row;
}

function drawMatrix(mutants) {
  const marked = new Set(mutants.flatMap((mutant) => Object.keys(mutant.cells).map(Number)));
  const columns = [...report.tests.keys()].filter((column) => state.idle || marked.has(column));
  const kindAt = (index) => report.tests[columns[index]]?.kind;
  const startsKind = new Set(columns.filter((_, index) => kindAt(index) !== kindAt(index - 1)));
  const body = make("tbody", { onkeydown: moveInMatrix });
  body.addEventListener("focusin", ({ target }) => {
    // The matrix is one stop for the Tab key: the cell that was last in focus.
    body.querySelector("[tabindex='0']").tabIndex = -1;
    target.tabIndex = 0;
    if (target.matches(":focus-visible")) uncover(target);
  });
  const table = make("table", {}, matrixHead(columns, startsKind), body);
  byId("grid").replaceChildren(make("div", { className: "scroller", hidden: !mutants.length }, table));

  let previous = null;
  paged(byId("grid"), mutants, (page) => {
    const rows = page.map((mutant) => {
      const startsGroup = !previous || groupOf(previous) !== groupOf(mutant);
      previous = mutant;
      return matrixRow(mutant, columns, startsKind, startsGroup);
    });
    body.append(...rows);
    return rows[0];
  });
  if (mutants.length) body.querySelector("button").tabIndex = 0;
}

// Scrolls a cell out from under the pinned heading and columns, which the browser takes to be in view.
function uncover(control) {
  const scroller = control.closest(".scroller");
  const pinned = (selector) => {
    const cell = control.closest("tr").querySelector(selector);
    return getComputedStyle(cell).position === "sticky" ? cell.offsetWidth : 0;
  };
  const top = scroller.querySelector("thead").offsetHeight;
  scroller.style.scrollPadding = `${top + 4}px ${pinned(".verdict") + 4}px 4px ${pinned(".mutant") + 4}px`;
  control.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function moveInMatrix(event) {
  const row = event.target.closest("tr");
  const controls = (of) => [...(of?.querySelectorAll("button") ?? [])];
  const at = controls(row).indexOf(event.target);
  const move = {
    ArrowLeft: () => controls(row)[at - 1],
    ArrowRight: () => controls(row)[at + 1],
    ArrowUp: () => controls(row.previousElementSibling)[at],
    ArrowDown: () => controls(row.nextElementSibling)[at],
    Home: () => controls(row)[0],
    End: () => controls(row).at(-1),
  }[event.key];
  if (!move || event.altKey || event.metaKey) return;
  event.preventDefault();
  move()?.focus();
}
