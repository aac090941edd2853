"""The flow of `caughtby add`: an edit becomes a stored patch, and only then leaves the source."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct

from caughtby.commands.find import find_automatic
from caughtby.model.errors import UsageError
from caughtby.model.mutant import Edit
from caughtby.mutants.named import BrokenPatch, worktree
from caughtby.mutants.named.anchor import Target
from caughtby.mutants.named.diff import split_patch
from caughtby.mutants.named.edits import require_mutant
from caughtby.mutants.named.headers import with_headers
from caughtby.mutants.named.load import MAX_PATCH_BYTES, PatchReader, patch_files
from caughtby.mutants.named.write import render_diffs
from caughtby.project.files import read_bytes, read_text, scratch_folder, write_atomically
from caughtby.project.git import ignore_rule, read_commit
from caughtby.project.settings import Settings
from caughtby.project.store import digest
lazy from caughtby.commands.fix import left_out
lazy from caughtby.mutants.fix.revert import revert


class Draft(Struct, frozen=True):
    """A mistake that is not stored yet."""

    edits: Sequence[Edit]
    headers: str = ""
    changes: Sequence[worktree.UncommittedEdit] = ()  # what to take out of the working tree once it is
    notes: Sequence[str] = ()  # what the user should know of how it was made


class Stored(Struct, frozen=True):
    id: str
    file: Path
    replaced: Path | None  # a copy of the patch that had this name


def from_working_tree(settings: Settings, only: Sequence[str]) -> Draft:
    changes = worktree.find_changes(settings.root, only or settings.source_files())
    if not changes:
        raise UsageError(
            f"Git sees no edit to the code in {', '.join(only or settings.source)}. Make the mistake in a "
            "file that git tracks (`git add` a new one first), and run this again. To measure the claims of "
            "a stored patch, run `caughtby refresh NAME --claims`."
        )
    return Draft([change.edit for change in changes], changes=changes)


def from_patch(settings: Settings, file: Path) -> Draft:
    above, _ = split_patch(read_text(file, MAX_PATCH_BYTES))
    reader = PatchReader(settings, partial(Target.apply, trust_numbers=True))
    mutant = reader.read(file.name, file)
    if mutant.broken or mutant.ignored:
        raise UsageError(
            f"{file} is no mutant of the source as it stands. {mutant.broken or mutant.ignored}\n"
            "If the mistake is still in the source, leave out --patch."
        )
    return Draft(mutant.edits, above)


def from_automatic(settings: Settings, id: str) -> Draft:
    [mutant] = find_automatic(settings, [id])
    return Draft(mutant.edits, with_headers("", {"Title": mutant.title}))


def from_commit(settings: Settings, ref: str) -> Draft:
    commit = read_commit(settings.root, ref, "--revert")
    reverted = revert(settings, commit)
    notes = left_out(settings, reverted.other_paths)
    if len(commit.parents) > 1:
        notes.append(f"{ref} is a merge, so the patch undoes all that it brought to its first parent.")
    if reverted.how:
        notes.append(f"The fix is undone {reverted.how}.")
    headers = {"Title": f"Undone: {commit.subject or commit.id[:12]}", "Source": f"commit {commit.id}"}
    return Draft(reverted.edits, with_headers("", headers), notes=notes)


def store(settings: Settings, name: str, draft: Draft, headers: Mapping[str, str], *, force: bool) -> Stored:
    wanted = _id(settings, name)
    taken = {id.lower(): (id, file) for id, file in patch_files(settings).items()}
    id, file = taken.get(wanted.lower(), (wanted, settings.root / settings.mutants / f"{wanted}.patch"))
    if rule := ignore_rule(file):
        raise UsageError(
            f"Git ignores {file}, by the rule {rule}, so the patch would never be committed and `git clean` "
            "could delete it. Nothing was stored or put back. Remove that rule, or keep the patches in "
            "another folder with --mutants DIR or the mutants setting."
        )
    try:
        require_mutant(draft.edits)
        diffs = render_diffs(settings, draft.edits, file.parent)
    except BrokenPatch as error:
        raise UsageError(f"The edit is no mutant, so nothing was stored or put back. {error}") from None

    above, diff, replaced = draft.headers, "".join(diffs), None
    if os.path.lexists(file):
        old = read_bytes(file).decode("utf-8-sig", errors="replace")
        old_above, old_diff = split_patch(old)
        above = above or old_above.replace("\r\n", "\n")
        # An interrupted run may have stored this edit and put back only some of its files.
        if diff == old_diff or (draft.changes and not force and all(part in old_diff for part in diffs)):
            diff = old_diff
        elif force:
            replaced = scratch_folder(settings.root) / "replaced" / f"{id}.{digest(old)[:8]}.patch"
            write_atomically(replaced, read_bytes(file))
        else:
            raise UsageError(
                f"{file} holds another mistake. Choose another name, or replace it with --force."
            )
    text = with_headers(above, headers) + diff
    if len(text.encode(errors="replace")) > MAX_PATCH_BYTES:
        raise UsageError(
            f"The patch would be over the limit of {MAX_PATCH_BYTES:,} bytes. Make a smaller edit."
        )
    write_atomically(file, text)
    with file.open("rb+") as written:  # it is about to be the only copy of the edit
        os.fsync(written.fileno())
    worktree.put_back(settings.root, draft.changes)
    return Stored(id, file, replaced)


def _id(settings: Settings, name: str) -> str:
    id = re.sub(r"(?i)\.(patch|diff)$", "", name.strip().replace("\\", "/")).removeprefix(
        f"{settings.mutants}/"
    )
    if not all(re.fullmatch(r"(?!__)\w([\w .+-]{0,98}\w)?", part) for part in id.split("/")):
        raise UsageError(
            f"{name!r} is no name for a patch. Use letters, digits and dashes, as in spans/s11-half-up."
        )
    return id
