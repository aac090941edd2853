// What the page shows. It is kept after the # of the address, which works from file:// too.

const tabs = [...document.querySelectorAll("[data-view]")];
const views = tabs.map((tab) => tab.dataset.view);

function defaultState() {
  // Automatic mutants are many, and those that were caught need no attention.
  const open = report.mutants.filter((mutant) => toneOf(mutant) === "bad");
  const shown = new Set((report.command === "score" && open.length ? open : report.mutants).map((mutant) => mutant.verdict));
  const first = report.mutants.find((mutant) => needsWork(mutant) && sources.has(mutant.path));
  return {
    view: views[0],
    q: "",
    verdicts: report.verdicts.map(({ name }) => name).filter((name) => shown.has(name)).join(),
    idle: "",
    file: first?.path ?? report.sources[0]?.path ?? "",
    at: "", // the survivor that Source has stepped to
    sort: "file",
    mutant: "",
    test: null, // not "", which is the id of what fails outside any test
  };
}

const DEFAULTS = defaultState();
let state = DEFAULTS;

// An address cannot hold a lone surrogate, which stands for a byte of a file's name that is not UTF-8.
const named = (text, asked) => text === asked || text.toWellFormed() === asked;

// The address may be that of an earlier report, or have been edited.
function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  state = Object.fromEntries(Object.entries(DEFAULTS).map(([key, value]) => [key, given.get(key) ?? value]));
  if (!views.includes(state.view)) state.view = DEFAULTS.view;
  state.file = report.sources.find(({ path }) => named(path, state.file))?.path ?? DEFAULTS.file;
  render();
}

// With `replace`, Back skips this change.
function go(changes, { replace = false } = {}) {
  state = { ...state, q: byId("search").value, ...changes };
  render();
  const hash = String(new URLSearchParams(Object.entries(state).filter(([key, value]) => value !== DEFAULTS[key])));
  if (hash !== location.hash.slice(1)) history[replace ? "replaceState" : "pushState"](null, "", `#${hash}`);
}
