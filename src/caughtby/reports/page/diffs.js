// Each mutant's change. The unreached mutants of one function share a card, as they share a cause.

const FEWEST_IN_GROUP = 4;
const MOST_LINES_IN_GROUP = 12;

// The id of an automatic mutant is file:scope:hash, and only the file can hold a colon.
function unreachedScope(mutant) {
  const parts = mutant.id.split(":");
  const inFunction = report.command === "score" && parts.length > 2 && parts.at(-2) !== "module";
  return inFunction && mutant.verdict === "unreached" && mutant.hunks.length ? parts.slice(0, -1).join(":") : null;
}

function diffCard(mutant) {
  const heading = make("p", {}, badge(mutant), " ", button("link", () => openDetail(mutant), nameOf(mutant)));
  return make("article", {}, heading, diffOf(mutant));
}

function groupCard(mutants) {
  const source = sources.get(mutants[0].path);
  let [first, last] = [Infinity, 0];
  for (const [, line, lines] of mutants.flatMap((mutant) => mutant.hunks)) {
    first = Math.min(first, line);
    last = Math.max(last, line, line + lines.filter((text) => text[0] === "-").length - 1);
  }
  const lines = source.lines.slice(first - 1, last).slice(0, MOST_LINES_IN_GROUP).map((_, index) => codeLine(source, first + index));
  const left = last - first + 1 - lines.length;
  const details = make("details", {}, make("summary", {}, `The ${mutants.length} diffs`));
  details.addEventListener("toggle", () => drawCards(details, mutants, diffCard), { once: true });
  return make(
    "article",
    { className: "unreached" },
    make("p", {}, make("span", { className: "badge bad" }, `✗ ${mutants.length} unreached`), ` ${unreachedScope(mutants[0])}`),
    make(
      "figure",
      {},
      make("figcaption", {}, `${source.path}, ${linesInWords(first, last)}`),
      lines,
      left && make("p", { className: "muted cut" }, `And ${counted(left, "more line")}.`),
    ),
    details,
  );
}

function drawCards(holder, items, card) {
  const list = make("div", {});
  holder.append(list);
  paged(holder, items, (page) => {
    const cards = page.map(card);
    list.append(...cards);
    return cards[0];
  });
}

function drawDiffs(mutants) {
  const groups = Map.groupBy(mutants, unreachedScope);
  groups.delete(null);
  const items = mutants.flatMap((mutant) => {
    const group = groups.get(unreachedScope(mutant)) ?? [];
    if (group.length < FEWEST_IN_GROUP) return [mutant];
    return group[0] === mutant ? [group] : [];
  });
  byId("diffs").replaceChildren();
  drawCards(byId("diffs"), items, (item) => (Array.isArray(item) ? groupCard(item) : diffCard(item)));
}
