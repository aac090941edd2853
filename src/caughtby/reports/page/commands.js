// A mutant's id and the commands about it, each with a button that copies it.

function commandsFor(mutant) {
  const id = mutant.argument ?? mutant.id; // quoted for the shell, where it needs that
  const automatic = report.command === "score";
  const applies = mutant.hunks.length > 0;
  const seeds = report.seeds > 1 ? ` --seeds ${report.seeds}` : "";
  const open = survived.has(mutant.verdict);
  if (report.fix) {
    const unpinned = open || mutant.verdict === "broken";
    return [
      ["Id", mutant.id],
      ["Run it again", `caughtby check --fix ${report.fix} ${id}${seeds}`],
      unpinned && ["Accept it, with a reason", `caughtby accept --fix ${report.fix} ${id} --reason ""`],
    ].filter(Boolean);
  }
  return [
    ["Id", mutant.id],
    applies && ["Apply it", `caughtby show ${id} | git apply`],
    ["Run it again", automatic ? `caughtby score ${id}` : `caughtby check ${id}${seeds}`],
    applies && [open ? "Find a test" : "Explain it", `caughtby explain ${id}`],
    automatic && open && ["Accept it, with a reason", `caughtby accept ${id} --reason ""`],
    !automatic && mutant.verdict === "broken" && ["Repair it", `caughtby refresh ${id}`],
  ].filter(Boolean);
}

async function copy(code) {
  try {
    await navigator.clipboard.writeText(code.textContent);
    return true;
  } catch {
    // A page served over plain HTTP, or framed by a CI system, has no access to the clipboard.
    getSelection().selectAllChildren(code);
    return document.execCommand("copy");
  }
}

function commandList(mutant) {
  const rows = commandsFor(mutant).map(([purpose, text]) => {
    const code = make("code", {}, text);
    const control = button("copy", null, "Copy");
    control.ariaLive = "polite";
    control.ariaDescription = purpose;
    control.onclick = async () => (control.textContent = (await copy(code)) ? "Copied" : "Selected");
    control.onblur = () => (control.textContent = "Copy");
    return make("li", {}, make("span", { className: "muted" }, purpose), code, control);
  });
  return make("ul", { className: "commands", ariaLabel: "Commands" }, rows);
}
