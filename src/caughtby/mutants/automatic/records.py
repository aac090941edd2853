"""A file's mutants as they are cached: plain data, which takes no parser to read."""

from msgspec import Struct


class Record(Struct, array_like=True, gc=False):
    id: str
    operator: str
    title: str
    start: int
    end: int
    text: str
    first_line: int  # of the node that it changes
    last_line: int
    statement_line: int
    broken: str
    ignored: str


class FileMutants(Struct):
    records: list[Record]
    ids: list[str]  # under any choice of operators
    made_from: str = ""  # a digest of all that decides the above
