"""A plan's groups as mutants. Users store their ids, so how those are made must not change."""

from collections import Counter
from collections.abc import Iterable, Sequence
from hashlib import blake2b

from caughtby.model.mutant import Mutant
from caughtby.mutants.fix import ID_PREFIX, WHOLE_PREFIX
from caughtby.mutants.fix.code import tokens
from caughtby.mutants.fix.hunks import FixHunk
from caughtby.mutants.fix.plan import Group, Plan, Undoing, edits_of

_MOST_PLACES = 3


def mutants_of(plan: Plan) -> list[Mutant]:
    """The whole fix comes first, unless it is all one group."""
    mutants, taken = [], Counter[str]()
    for group in plan.groups():
        lead = group.leads[0]
        place = f"{ID_PREFIX}{lead.file.path}:{lead.section.scope or 'module'}"
        content = _hash(sorted(map(_content, (*group.leads, *group.others))))
        taken[place + content] += 1
        id = f"{place}:{_hash([content, str(taken[place + content])])}"
        mutants.append(_mutant(id, _title(plan, group), group.undoing, lead))
    if len(mutants) < 2:
        return mutants
    id = WHOLE_PREFIX + _hash(sorted(mutant.id for mutant in mutants))
    return [_mutant(id, "the whole fix", plan.undo(plan.leads), plan.leads[0]), *mutants]


def _mutant(id: str, title: str, undoing: Undoing, lead: FixHunk) -> Mutant:
    # Reports list a mutant under the file of its first edit.
    edits = tuple(sorted(edits_of(undoing), key=lambda edit: edit.file.path != lead.file.path))
    for edit in edits:
        try:
            edit.file.encode(edit.text)
        except UnicodeEncodeError:
            broken = (
                f"the old code cannot be written in {edit.file.encoding}, the encoding of {edit.file.path}"
            )
            return Mutant(id=id, edits=edits, title=title, broken=broken)
    return Mutant(id=id, edits=edits, title=title)


def _content(hunk: FixHunk) -> str:
    """Neither line numbers, nor the code around it, nor comments and layout."""
    return "\n".join(" ".join(tokens(lines)) for lines in (hunk.old_lines, hunk.new_lines))


def _hash(parts: Iterable[str]) -> str:
    return blake2b("\0".join(parts).encode(errors="backslashreplace"), digest_size=3).hexdigest()


def _title(plan: Plan, group: Group) -> str:
    lead, *others = (*group.leads, *group.others)
    title = _place(lead) + (f" in {lead.section.scope}" if lead.section.scope else "")
    if plan.stand_ins(lead) and not lead.section.old_node:
        title += ", emptied"
    return f"{title}, with {_places(others, lead)}" if others else title


def _place(hunk: FixHunk) -> str:
    if hunk.file.is_added_or_deleted:
        return f"{hunk.file.path} ({'new' if hunk.file.new.exists else 'deleted'})"
    return f"{hunk.file.path}:{hunk.line}"


def _places(hunks: Sequence[FixHunk], lead: FixHunk) -> str:
    nearby = (f"line {hunk.line}" for hunk in hunks if hunk.file is lead.file)
    places = [*dict.fromkeys([*nearby, *(_place(hunk) for hunk in hunks if hunk.file is not lead.file)])]
    more = f" and {len(places) - _MOST_PLACES} more" if len(places) > _MOST_PLACES else ""
    return ", ".join(places[:_MOST_PLACES]) + more
