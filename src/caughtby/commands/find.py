"""Finds the one mutant, named or automatic, that a command is about."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from msgspec.structs import replace

from caughtby.model.errors import UsageError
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
    """One for each name, whatever `since` says. If the chosen operators do not make it, any other may."""
    with Store(settings.root, enabled=settings.cache) as store:

        @cache
        def made_by(operators: str) -> list[Mutant]:
            return generate(replace(settings, since="", operators=operators), store)

        def find(name: str) -> Mutant:
            with suppress(UsageError):
                return choose_one(made_by(settings.operators), name, settings.root)
            # `all` lacks a torch mutant whose code another operator makes too.
            known = {mutant.id: mutant for operators in ("all", "torch") for mutant in made_by(operators)}
            return choose_one(list(known.values()), name, settings.root)

        return [*map(find, names)]
