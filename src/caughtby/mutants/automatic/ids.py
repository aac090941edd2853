"""Ids such as `pkg/mod.py:Class.method:3fa9c1`. Users store them, so how they are made must not change."""

from collections import Counter
from hashlib import blake2b

lazy from caughtby.mutants.automatic.syntax import NodeChange, Site, Tree


def path_of(mutant_id: str) -> str:
    return mutant_id.rsplit(":", 2)[0]


def scope_of(mutant_id: str) -> str:
    return mutant_id.rpartition(":")[0].rpartition(":")[2]


class Namer:
    """Names a file's changes, which must be offered in the same order each time, whether kept or not."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._statements: dict[Site, tuple[str, str]] = {}
        self._occurrences: Counter[tuple[str, ...]] = Counter()
        self._taken: set[str] = set()

    def id_of(self, change: NodeChange) -> str:
        tree = self._tree
        statement = tree.statement(change)
        if statement not in self._statements:
            self._statements[statement] = tree.scope(statement), _hash(*tree.words(statement))
        scope, words = self._statements[statement]
        old = "" if change.operator == "match" else " ".join(tree.replaced_words(change))
        key = (scope, change.operator, words, old, "".join(change.text.split()).replace(",", ""))
        while True:  # more than once only if two hashes clash
            self._occurrences[key] += 1
            mutant_id = f"{tree.file.path}:{scope}:{_hash(*key, str(self._occurrences[key]))[:6]}"
            if mutant_id not in self._taken:
                self._taken.add(mutant_id)
                return mutant_id


def _hash(*parts: str) -> str:
    return blake2b("\0".join(parts).encode(), digest_size=8).hexdigest()
