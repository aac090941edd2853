// The filter: its controls, and the mutants that pass it.

function searchText(mutant) {
  const catchers = Object.keys(mutant.cells).map((column) => report.tests[column].id);
  const code = mutant.hunks.flatMap(([path, line, lines]) => [`${path}:${line}`, ...lines.filter((text) => text[0] !== " ")]);
  const failed = (mutant.failures ?? []).map(([test]) => test);
  return [mutant.id, mutant.title, mutant.symptom, mutant.path, ...catchers, ...failed, ...code].join("\n").toLowerCase();
}

function matching() {
  const words = state.q.toLowerCase().split(/\s+/).filter(Boolean);
  const verdicts = new Set(state.verdicts.split(","));
  return report.mutants.filter(
    (mutant) => verdicts.has(mutant.verdict) && words.every((word) => (mutant.text ??= searchText(mutant)).includes(word)),
  );
}

const verdictBoxes = () => [...byId("verdicts").querySelectorAll("input")];
const NO_FILTER = { q: "", verdicts: report.verdicts.map(({ name }) => name).join() };

function showFilter() {
  if (byId("search").value !== state.q) byId("search").value = state.q;
  for (const box of verdictBoxes()) box.checked = state.verdicts.split(",").includes(box.value);
  byId("idle").checked = Boolean(state.idle);
  byId("file").selectedIndex = report.sources.findIndex(({ path }) => path === state.file);
}

function setUpFilter() {
  const onchange = () => go({ verdicts: verdictBoxes().filter((box) => box.checked).map((box) => box.value).join() });
  for (const { name, count } of report.verdicts) {
    const box = make("input", { type: "checkbox", value: name, autocomplete: "off", onchange });
    byId("verdicts").append(make("label", {}, box, ` ${name} `, make("span", { className: "muted" }, String(count))));
  }
  let typing;
  byId("search").oninput = () => {
    clearTimeout(typing);
    // A search is one step for Back, however many keys it took.
    typing = setTimeout(() => go({}, { replace: Boolean(state.q && byId("search").value) }), 120);
  };
  byId("idle").onchange = () => go({ idle: byId("idle").checked ? "1" : "" });
  for (const { path } of report.sources) byId("file").add(new Option(path));
  byId("file").onchange = () => go({ file: report.sources[byId("file").selectedIndex].path, at: "" });
}
