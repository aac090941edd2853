// The source, with each surviving change under its lines and a tick for each caught one.

const LINES_PER_BLOCK = 100; // the browser lays out only the blocks that are in view

const changeButtons = new Map(); // by mutant: its first change in the file that is drawn

// A hunk without the context around it. `last` is the line before `first` if it only inserts.
function changeOf(mutant, [, first, lines]) {
  const changed = (line) => line[0] !== " ";
  const rows = lines.slice(lines.findIndex(changed), lines.findLastIndex(changed) + 1);
  return { mutant, rows, first, last: first + rows.filter((line) => line[0] !== "+").length - 1 };
}

function changeButton({ mutant, rows, first, last }) {
  const verb = last < first ? "Inserts before" : rows.every((line) => line[0] === "-") ? "Deletes" : "Replaces";
  const oneForOne = verb === "Replaces" && rows.length === 2;
  // The new line says it all, unless the change only takes something out.
  const brief = oneForOne && diffRows(rows, "+")[0].querySelector("mark").textContent;
  const caption = !oneForOne && make("span", { className: "row caption" }, `${verb} ${linesInWords(first, Math.max(first, last))}`);
  const content = make("span", { className: "rows" }, caption, diffRows(rows, brief ? "+" : undefined));
  const control = button(`change ${toneOf(mutant)}`, () => openDetail(mutant), content, badge(mutant));
  if (!changeButtons.has(mutant)) changeButtons.set(mutant, control);
  return control;
}

function tickButton(mutant) {
  const control = button("tick", () => openDetail(mutant), "✓");
  control.ariaLabel = control.title = `${nameOf(mutant)}: ${mutant.words}`;
  return control;
}

function sayWhatIsFiltered(mutants) {
  const shown = new Set(mutants);
  const hidden = report.mutants.filter(
    (mutant) => needsWork(mutant) && !shown.has(mutant) && mutant.hunks.some(([path]) => path === state.file),
  );
  byId("filtered").hidden = !hidden.length;
  byId("filtered").firstChild.textContent = `The filter hides ${counted(hidden.length, stopsAmong(hidden).noun)} in this file.`;
  byId("filtered").lastChild.onclick = () => go(NO_FILTER);
}

function drawSource(mutants) {
  const source = sources.get(state.file);
  if (!source) return;
  sayWhatIsFiltered(mutants);
  changeButtons.clear();
  const notes = source.lines.map(() => ({ ticks: [], changes: [], flagged: false }));
  // What a patch adds at either end lies outside the lines.
  const on = (line) => notes[Math.min(Math.max(line, 1), notes.length) - 1];
  for (const mutant of mutants) {
    for (const hunk of mutant.hunks.filter(([path]) => path === source.path)) {
      const change = changeOf(mutant, hunk);
      if (toneOf(mutant) === "good") {
        on(change.first).ticks.push(tickButton(mutant));
        continue;
      }
      on(change.last).changes.push(changeButton(change));
      for (let line = change.first; line <= change.last; line++) on(line).flagged = true;
    }
  }
  const blocks = [];
  for (let start = 0; start < notes.length; start += LINES_PER_BLOCK) {
    const rows = notes
      .slice(start, start + LINES_PER_BLOCK)
      .flatMap(({ ticks, changes, flagged }, index) => [codeLine(source, start + index + 1, flagged ? "flagged" : "", ...ticks), ...changes]);
    blocks.push(make("div", { className: "block" }, rows));
  }
  byId("code").replaceChildren(...blocks);
  byId("code").scrollTop = 0;
}

const showSourceSteps = stepper(byId("source-steps"), ({ mutant, path }) => go({ file: path, at: mutant.id }, { replace: true }));

// Scrolls to the survivor that the state names, or else to the file's first. The steps go on into other files.
function showPlaceInSource(mutants) {
  const open = mutants.filter(needsWork);
  const fileOrder = new Map(report.sources.map(({ path }, index) => [path, index]));
  const stops = open
    .flatMap((mutant) => [...Map.groupBy(mutant.hunks, ([path]) => path).values()].map(([[path, line]]) => ({ mutant, path, line })))
    .sort((a, b) => fileOrder.get(a.path) - fileOrder.get(b.path) || a.line - b.line);
  const here = stops.filter(({ path }) => path === state.file);
  const stop = here.find(({ mutant }) => named(mutant.id, state.at)) ?? here[0];
  const passed = stop ? stops.indexOf(stop) : stops.filter(({ path }) => fileOrder.get(path) < fileOrder.get(state.file)).length;
  showSourceSteps(stopsAmong(open).noun, stops, passed, Boolean(stop));

  byId("code").querySelector("[aria-current]")?.removeAttribute("aria-current");
  if (!stop) return;
  const control = changeButtons.get(stop.mutant);
  control.ariaCurrent = "true";
  // Blocks out of view have a guessed height, so those that will show must be laid out first.
  const block = control.parentElement;
  for (const near of [block.previousSibling, block, block.nextSibling]) near?.classList.add("laid-out");
  const code = byId("code");
  code.scrollTop += control.getBoundingClientRect().top - code.getBoundingClientRect().top - code.clientHeight / 3;
}
