"""Finds the one mutant, named or automatic, that a command is about."""

from collections.abc import Sequence

from msgspec.structs import replace

from caughtby.model.mutant import Mutant
from caughtby.mutants.automatic.choosing import choose_one
from caughtby.mutants.automatic.generate import generate
from caughtby.mutants.named.load import load_named, select, starting_with
from caughtby.project.settings import Settings
from caughtby.project.store import Store


def find_mutant(settings: Settings, name: str) -> Mutant:
    """A named one comes first. Only an automatic one has a colon in its id."""
    is_patch = name.strip().lower().endswith((".patch", ".diff"))
    named = load_named(settings) if is_patch or ":" not in name else []
    if is_patch or starting_with(named, name):
        return select(named, [name])[0]
    return find_automatic(settings, [name])[0]


def find_automatic(settings: Settings, names: Sequence[str]) -> list[Mutant]:
    """One for each name, among those of the chosen operators and of all others, whatever `since` says."""
    with Store(settings.root, enabled=settings.cache) as store:
        each = (
            generate(replace(settings, since="", operators=one), store) for one in ("all", settings.operators)
        )
        mutants = list({mutant.id: mutant for found in each for mutant in found}.values())
    return [choose_one(mutants, name, settings.root) for name in names]
