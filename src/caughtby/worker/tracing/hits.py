"""Reads the table in which probes mark the statements that run, in any thread or subprocess."""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager


class Hits:
    def __init__(self, table: str) -> None:
        with open(table, "r+b") as file:
            self._table = mmap.mmap(file.fileno(), 0)
        self._table[:] = bytes(len(self._table))
        self._sets: list[set[int]] = [set()]  # the first is for `take`

    def collect(self) -> bool:
        """Move the marks out of the table. True if there were any."""
        table, found = self._table, []
        hit = table.find(b"\1", 0)
        while hit >= 0:
            found.append(hit)
            table[hit] = 0
            hit = table.find(b"\1", hit + 1)
        for hits in self._sets:
            hits.update(found)
        return bool(found)

    def take(self) -> set[int]:
        """The hits since the last call."""
        self.collect()
        hits, self._sets[0] = self._sets[0], set()
        return hits

    @contextmanager
    def copied_to(self, hits: set[int]) -> Iterator[None]:
        """Also add to `hits` those that happen meanwhile."""
        self.collect()
        self._sets.append(hits)
        try:
            yield
        finally:
            self.collect()
            self._sets.pop()
