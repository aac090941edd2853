// The data, and the pieces that several views are made of.

const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("data").textContent);
const detected = new Set(report.verdicts.filter((verdict) => verdict.detected).map((verdict) => verdict.name));
const survived = new Set(report.verdicts.filter((verdict) => verdict.survived).map((verdict) => verdict.name));
const sources = new Map(report.sources.map((source) => [source.path, source]));
const PAGE_SIZE = 100;

const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const linesInWords = (first, last) => (first === last ? `line ${first}` : `lines ${first}–${last}`);
const needsWork = (mutant) => survived.has(mutant.verdict) || Boolean(mutant.problems);

// Strings among the children become text nodes, so nothing in the data is ever parsed as markup.
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter(Boolean));
  return element;
}

function button(className, onclick, ...children) {
  return make("button", { type: "button", className, onclick }, ...children);
}

function toneOf(mutant) {
  if (mutant.problems) return "bad";
  return detected.has(mutant.verdict) ? "good" : mutant.verdict === "ignored" ? "muted" : "bad";
}

function badge(mutant) {
  const tone = toneOf(mutant);
  const sign = tone === "bad" && detected.has(mutant.verdict) ? "!" : { good: "✓", bad: "✗", muted: "–" }[tone];
  return make("span", { className: `badge ${tone}` }, `${sign} ${mutant.words}`);
}

const nameOf = (mutant) => (report.command === "check" && mutant.title) || mutant.id;

// The characters in which a line differs from its counterpart, which a one-token change needs to be seen.
function changedPart(text, other) {
  let start = 0;
  let end = 0;
  const shorter = Math.min(text.length, other.length);
  while (start < shorter && text[start] === other[start]) start++;
  while (end < shorter - start && text.at(-1 - end) === other.at(-1 - end)) end++;
  // Two emoji can share one half of their surrogate pairs.
  if (!text.slice(0, start).isWellFormed() && start) start--;
  if (!text.slice(text.length - end).isWellFormed() && end) end--;
  return [text.slice(0, start), make("mark", {}, text.slice(start, text.length - end)), text.slice(text.length - end)];
}

function diffRows(lines, wanted = "-+ ") {
  const only = (sign) => lines.filter((line) => line[0] === sign);
  const counterparts = { "-": only("+"), "+": only("-") };
  const paired = counterparts["-"].length === 1 && counterparts["+"].length === 1;
  return lines
    .filter((line) => wanted.includes(line[0]))
    .map((line) => {
      const [sign, text] = [line[0], line.slice(1)];
      const content = paired && sign !== " " ? changedPart(text, counterparts[sign][0].slice(1)) : text;
      const className = { "-": "row removed", "+": "row added", " ": "row" }[sign];
      return make("span", { className }, make("span", { className: "sign" }, sign), content);
    });
}

function codeLine(source, number, className = "", ...after) {
  const text = source.lines[number - 1].map(([colour, piece]) => (colour ? make("span", { className: colour }, piece) : piece));
  const gutter = make("span", { className: "gutter" }, String(number));
  return make("div", { className: `line ${className}` }, gutter, make("code", {}, text, after));
}

function diffOf(mutant) {
  return mutant.hunks.map(([path, line, lines]) =>
    make("figure", { className: "diff" }, make("figcaption", {}, `${path}:${line}`), make("pre", {}, diffRows(lines))),
  );
}

// Draws a page of the items at a time, so that the size of the run does not slow the page.
function paged(holder, items, draw) {
  let shown = 0;
  const more = button("more", () => showMore()?.querySelector("summary, button").focus());
  function showMore() {
    const first = draw(items.slice(shown, (shown += PAGE_SIZE)));
    more.textContent = `Show more (${items.length - shown} left)`;
    more.hidden = shown >= items.length;
    return first;
  }
  holder.append(items.length ? more : make("p", { className: "muted" }, "No mutant matches the filter."));
  showMore();
}
