// The dialog that shows one mutant: its diff, and how tests fail on it.

function failuresOf(failures, more) {
  const blocks = failures.map(([test, how, message]) =>
    make(
      "figure",
      { className: "failure" },
      make("figcaption", {}, `${test || "Outside any test"}: ${how}`),
      message && make("pre", {}, message),
    ),
  );
  return [...blocks, more && make("p", { className: "muted" }, `And ${more} more cases.`)];
}

function cellInWords(cell) {
  const luck = cell.seeds && report.seeds > 1;
  const caught = cell.how ? `catches it by ${cell.how}` : "does not catch it";
  const claim = { true: "; claimed, and proved", false: "; a false claim" }[cell.claim] ?? "";
  return `${caught}${luck ? ` on ${cell.seeds} of ${report.seeds} seeds` : ""}${claim}`;
}

function testSection(column, cell) {
  const test = report.tests[column];
  return make(
    "section",
    {},
    make("h3", {}, make("code", {}, test.name), ` ${cellInWords(cell)}`),
    test.summary && make("p", { className: "muted" }, test.summary),
    failuresOf(cell.failures ?? [], cell.more),
  );
}

// With a column, only that test's part is shown.
function openDetail(mutant, column) {
  const cells = column === undefined ? Object.entries(mutant.cells) : [[column, mutant.cells[column] ?? {}]];
  const reached = mutant.reached && `reached by ${mutant.reached} test case${mutant.reached === 1 ? "" : "s"}`;
  const facts = [nameOf(mutant) === mutant.id ? mutant.title : mutant.id, mutant.pitfall && `pitfall ${mutant.pitfall}`, reached];
  byId("detail-body").replaceChildren(
    make(
      "div",
      {},
      make("h2", { id: "detail-title" }, nameOf(mutant)),
      make("p", {}, badge(mutant), " ", make("span", { className: "muted" }, facts.filter(Boolean).join(" · "))),
      mutant.symptom && make("p", {}, make("strong", {}, "Symptom: "), mutant.symptom),
      (mutant.problems ?? []).map((problem) => make("p", { className: "problem" }, problem)),
      mutant.detail && !mutant.problems && make("p", {}, mutant.detail),
      diffOf(mutant),
      failuresOf(mutant.failures ?? []),
      cells.map(([index, cell]) => testSection(index, cell)),
    ),
  );
  byId("detail").showModal();
  byId("detail").scrollTop = 0;
}

byId("detail").addEventListener("click", (event) => {
  if (event.target === event.currentTarget) event.currentTarget.close(); // the backdrop
});
