// Draws what the state says, and sets up the keys, the links and the theme.

const FILTERED_VIEWS = { matrix: drawMatrix, diffs: drawDiffs, source: drawSource };
let drawn = {};
let shown = [];

// Only what changed is drawn again, so that opening a mutant keeps the list's scroll, pages and focus.
function render() {
  const changed = (...keys) => keys.some((key) => state[key] !== drawn[key]);
  const newList = changed("view", "q", "verdicts", "idle", "file");
  showFilter();
  if (newList) drawView();
  if (state.view === "source" && (newList || changed("at"))) showPlaceInSource(shown);
  if (changed("sort")) drawFiles();
  if (newList || changed("mutant", "test")) showDetail(shown);
  drawn = state;
}

function drawView() {
  for (const tab of tabs) {
    tab.ariaPressed = String(tab.dataset.view === state.view);
    byId(tab.dataset.view).hidden = tab.dataset.view !== state.view;
  }
  shown = matching();
  byId("filters").hidden = !(state.view in FILTERED_VIEWS);
  byId("count").textContent = `${shown.length} of ${report.mutants.length} shown`;
  const { noun, stops } = stopsAmong(shown);
  byId("start").hidden = !stops.length || state.view === "source";
  byId("start").textContent = `First ${noun}`;
  byId("start").onclick = () => openDetail(stops[0]);
  FILTERED_VIEWS[state.view]?.(shown);
}

function setUpLinks() {
  for (const tab of tabs) tab.onclick = () => go({ view: tab.dataset.view });
  for (const link of document.querySelectorAll("[data-mutant]")) {
    link.onclick = () => openDetail(report.mutants[link.dataset.mutant]);
  }
  for (const link of document.querySelectorAll("[data-test]")) {
    link.onclick = () => go({ ...NO_FILTER, view: "matrix", q: report.tests[link.dataset.test].id });
  }
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target === byId("search")) return;
  const open = byId("detail").open;
  if (event.key === "/" && !open) {
    event.preventDefault();
    byId("search").focus();
  } else if (event.key === "n" || event.key === "p") {
    event.preventDefault(); // or the list of files would jump to a name with that letter
    const steps = open ? byId("detail-steps") : state.view === "source" && byId("source-steps");
    if (steps) steps.querySelector(event.key === "n" ? ".next" : ".previous").click();
    else if (event.key === "n" && byId("start").checkVisibility()) byId("start").click();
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

setUpFilter();
setUpFiles();
setUpDetail();
setUpLinks();
setUpTheme();
document.addEventListener("keydown", onKey);
addEventListener("popstate", readAddress);
// After Back from another page, a browser may put its own memory of the controls over the address's.
addEventListener("pageshow", () => setTimeout(() => document.activeElement === byId("search") || showFilter()));
readAddress();
