// The source, with each surviving change under its line and a tick for each caught one.

const LINES_PER_BLOCK = 100; // the browser lays out only the blocks that are in view

function sourceLine(runs, number, here) {
  const ticks = here.filter(({ mutant }) => toneOf(mutant) === "good");
  const open = here.filter(({ mutant }) => toneOf(mutant) !== "good");
  const tick = ({ mutant }) => {
    const control = button("tick", () => openDetail(mutant), "✓");
    control.ariaLabel = control.title = `${nameOf(mutant)}: ${mutant.words}`;
    return control;
  };
  const change = ({ mutant, lines }) => {
    const added = diffRows(lines, "+");
    const rows = make("span", { className: "rows" }, added.length ? added : diffRows(lines, "-"));
    return button(`change ${toneOf(mutant)}`, () => openDetail(mutant), rows, badge(mutant));
  };
  const text = runs.map(([colour, piece]) => (colour ? make("span", { className: colour }, piece) : piece));
  const gutter = make("span", { className: "gutter" }, String(number));
  const line = make("div", { className: open.length ? "line flagged" : "line" }, gutter, make("code", {}, text, ticks.map(tick)));
  return [line, ...open.map(change)];
}

function drawSource(mutants) {
  const source = report.sources[byId("file").selectedIndex];
  if (!source) return;
  const onLine = source.lines.map(() => []);
  for (const mutant of mutants) {
    for (const [path, line, lines] of mutant.hunks) {
      // What a patch appends lies past the last line.
      if (path === source.path) onLine[Math.min(line, onLine.length) - 1].push({ mutant, lines });
    }
  }
  const blocks = [];
  for (let start = 0; start < source.lines.length; start += LINES_PER_BLOCK) {
    const lines = source.lines.slice(start, start + LINES_PER_BLOCK);
    const rows = lines.flatMap((runs, index) => sourceLine(runs, start + index + 1, onLine[start + index]));
    blocks.push(make("div", { className: "block" }, rows));
  }
  byId("code").replaceChildren(...blocks);
}
