// The dialog that shows one mutant: its diff, its commands, and how tests fail on it.

function failuresOf(failures, more) {
  const blocks = failures.map(([test, how, message, cut]) =>
    make(
      "figure",
      { className: "failure" },
      make("figcaption", {}, `${test || "Outside any test"}: ${how}`),
      message && make("pre", {}, message),
      cut && make("p", { className: "muted cut" }, `Cut here: ${counted(cut, "more character")}.`),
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
function openDetail(mutant, column, options) {
  go({ mutant: mutant.id, test: report.tests[column]?.id ?? null }, options);
}

function closeDetail() {
  go({ mutant: "", test: null });
}

function drawDetail(mutant, column) {
  const cells = column === undefined ? Object.entries(mutant.cells) : [[column, mutant.cells[column] ?? {}]];
  const reached = mutant.reached && `reached by ${counted(mutant.reached, "test case")}`;
  const facts = [nameOf(mutant) === mutant.id && mutant.title, mutant.pitfall && `pitfall ${mutant.pitfall}`, reached];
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
      commandList(mutant),
      failuresOf(mutant.failures ?? []),
      cells.map(([index, cell]) => testSection(index, cell)),
    ),
  );
}

const showDetailSteps = stepper(byId("detail-steps"), (mutant) => openDetail(mutant, undefined, { replace: true }));

// Opens, changes or closes the dialog, as the state says. `shown` are the mutants that pass the filter.
function showDetail(shown) {
  const dialog = byId("detail");
  const row = state.mutant ? report.mutants.findIndex(({ id }) => named(id, state.mutant)) : -1;
  byId("unknown").hidden = row >= 0 || !state.mutant;
  byId("unknown").textContent = `This report has no mutant ${state.mutant}.`;
  if (row < 0) return dialog.close();

  const mutant = report.mutants[row];
  const column = report.tests.findIndex(({ id }) => named(id, state.test));
  drawDetail(mutant, column < 0 ? undefined : column);
  const { noun, stops } = stopsAmong(shown);
  const earlier = new Set(report.mutants.slice(0, row));
  showDetailSteps(noun, stops, stops.filter((stop) => earlier.has(stop)).length, stops.includes(mutant));
  if (!dialog.open) dialog.showModal();
  if (!dialog.contains(document.activeElement)) byId("close").focus();
  dialog.scrollTop = 0;
}

function setUpDetail() {
  const dialog = byId("detail");
  byId("close").onclick = dialog.oncancel = closeDetail;
  // A browser may close the dialog without a cancel event.
  dialog.onclose = () => !dialog.open && state.mutant && byId("unknown").hidden && closeDetail();
  // On the backdrop. Not on click, which also ends a selection dragged out of the dialog.
  dialog.onmousedown = ({ target, clientX: x, clientY: y }) => {
    const box = dialog.getBoundingClientRect();
    if (target === dialog && (x < box.left || x > box.right || y < box.top || y > box.bottom)) closeDetail();
  };
}
