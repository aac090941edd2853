// Previous and Next, for the dialog and for Source.

// Survivors and mutants with a problem; or all, if there are none of those.
function stopsAmong(mutants) {
  const open = mutants.filter(needsWork);
  if (!open.length) return { noun: "mutant", stops: mutants };
  return { noun: open.every((mutant) => survived.has(mutant.verdict)) ? "survivor" : "problem", stops: open };
}

// Returns the function that updates the buttons. They are made once, so that they keep the focus.
function stepper(holder, moveTo) {
  const step = (name, key) => make("button", { type: "button", className: name.toLowerCase(), ariaKeyShortcuts: key, title: `Key: ${key}` }, name);
  const [previous, next, place] = [step("Previous", "p"), step("Next", "n"), make("span", { className: "muted", role: "status" })];
  holder.append(previous, next, place);
  // `passed` is how many stops lie before this place, and `onStop` whether it is one itself.
  return (noun, stops, passed, onStop) => {
    holder.hidden = !stops.length;
    place.textContent = onStop ? `${noun} ${passed + 1} of ${stops.length}` : counted(stops.length, noun);
    for (const [control, stop] of [[previous, stops[passed - 1]], [next, stops[passed + Number(onStop)]]]) {
      control.ariaDisabled = String(!stop);
      control.onclick = () => stop && moveTo(stop);
    }
  };
}
