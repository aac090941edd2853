// Views, filters and the theme.

function drawDiffs(mutants) {
  const list = make("div", {});
  byId("diffs").replaceChildren(list);
  paged(byId("diffs"), mutants, (page) => {
    const cards = page.map((mutant) => {
      const heading = make("p", {}, badge(mutant), " ", button("link", () => openDetail(mutant), nameOf(mutant)));
      return make("article", {}, heading, diffOf(mutant));
    });
    list.append(...cards);
    return cards[0];
  });
}

const DRAW = { matrix: drawMatrix, diffs: drawDiffs, source: drawSource };
const tabs = [...document.querySelectorAll("[data-view]")];
let view = tabs[0].dataset.view;

function searchText(mutant) {
  const catchers = Object.keys(mutant.cells).map((column) => report.tests[column].id);
  const code = mutant.hunks.flatMap(([path, line, lines]) => [`${path}:${line}`, ...lines.filter((text) => text[0] !== " ")]);
  const failed = (mutant.failures ?? []).map(([test]) => test);
  return [mutant.id, mutant.title, mutant.symptom, mutant.path, ...catchers, ...failed, ...code].join("\n").toLowerCase();
}

function matching() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const verdicts = new Set([...byId("verdicts").querySelectorAll(":checked")].map((box) => box.value));
  return report.mutants.filter(
    (mutant) => verdicts.has(mutant.verdict) && words.every((word) => (mutant.text ??= searchText(mutant)).includes(word)),
  );
}

function redraw() {
  for (const tab of tabs) {
    tab.ariaPressed = String(tab.dataset.view === view);
    byId(tab.dataset.view).hidden = tab.dataset.view !== view;
  }
  byId("filters").hidden = !(view in DRAW);
  const mutants = matching();
  byId("count").textContent = `${mutants.length} of ${report.mutants.length} shown`;
  DRAW[view]?.(mutants);
}

function show(name) {
  view = name;
  redraw();
}

function setUpFilters() {
  // Automatic mutants are many, and those that were caught need no attention.
  const open = report.mutants.filter((mutant) => toneOf(mutant) === "bad");
  const shown = new Set((report.command === "score" && open.length ? open : report.mutants).map((mutant) => mutant.verdict));
  for (const { name, count } of report.verdicts) {
    const box = make("input", { type: "checkbox", value: name, checked: shown.has(name), onchange: redraw });
    byId("verdicts").append(make("label", {}, box, ` ${name} `, make("span", { className: "muted" }, String(count))));
  }
  let typing;
  byId("search").oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(redraw, 120);
  };
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === byId("search") || byId("detail").open) return;
    event.preventDefault();
    byId("search").focus();
  });
  byId("idle").onchange = byId("file").onchange = redraw;

  const paths = report.sources.map((source) => source.path);
  for (const path of paths) byId("file").add(new Option(path));
  byId("file").selectedIndex = Math.max(paths.indexOf(open[0]?.path), 0);
  for (const link of document.querySelectorAll("[data-path]")) {
    link.disabled = !paths.includes(link.dataset.path);
    link.onclick = () => {
      byId("file").selectedIndex = paths.indexOf(link.dataset.path);
      show("source");
      byId("file").focus();
    };
  }
}

function setUpTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const setDark = (dark) => {
    document.documentElement.style.colorScheme = dark ? "dark" : "light";
    byId("theme").ariaPressed = String(dark);
  };
  byId("theme").onclick = () => setDark(byId("theme").ariaPressed !== "true");
  system.onchange = () => setDark(system.matches);
  setDark(system.matches);
}

for (const tab of tabs) tab.onclick = () => show(tab.dataset.view);
setUpFilters();
setUpTheme();
redraw();
