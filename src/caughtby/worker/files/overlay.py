"""A workspace in a private mount namespace: every file is at its own path, but no write reaches it.

All mounts are made read-only. The repository, and each other folder that the user can write to, is then
covered by an overlay, which keeps changes in a layer of its own. Dropping that layer undoes a job.
"""

import itertools
import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from caughtby.engine.messages import Site
from caughtby.worker.files import landlock, linux
from caughtby.worker.files.cleanup import remove
from caughtby.worker.files.copy import Copy
from caughtby.worker.files.workspace import Listing, Workspace, listing, mode_of, put_file

_MOUNTING_AND_TRACING = 1 << 21 | 1 << 19  # the capabilities with which root could get out


class OverlayWorkspace(Workspace):
    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._numbers = itertools.count()
        self._frozen: dict[str, list[str]] = {}  # by place: layers of kept changes, the newest first
        self._changes: dict[str, str] = {}  # by place: the layer that takes its changes
        self._edited: set[str] = set()  # in the repository's layer
        self._prepared: Listing | None = None  # that layer, as the last job found it

    def open(self) -> None:
        self._own_rights = linux.capabilities()
        self._options = "volatile,index=off"  # nothing need be synced, as nothing outlives the run
        try:
            linux.call("unshare", linux.NEW_MOUNTS)
        except PermissionError:
            _become_owner_of_namespace()
            self._options += ",userxattr"
        self._all_rights = linux.capabilities()
        linux.mount(None, "/", flags=linux.RECURSIVE | linux.PRIVATE)
        self._layers = f"{self.site.folder}-layers"
        os.mkdir(self._layers)
        linux.mount(self._layers, self._layers, flags=linux.BIND)
        try:
            self._try_an_overlay()
        except OSError:  # as when the temporary folder is itself on an overlay
            linux.mount("tmpfs", self._layers, "tmpfs")
            self._try_an_overlay()
        os.mkdir(f"{self._layers}/memory")
        linux.mount("tmpfs", f"{self._layers}/memory", "tmpfs")
        linux.set_read_only("/", True)
        linux.set_read_only(self._layers, False)
        with suppress(OSError):
            linux.set_read_only("/proc", False)
        self._uncovered = os.open("/proc/self/ns/mnt", os.O_RDONLY)
        self._handles: list[int] = []
        self._cover_everything()
        linux.set_capabilities(self._own_rights, self._all_rights)

    def keep_changes(self) -> None:
        super().keep_changes()
        for place in self._changed_places():
            self._frozen.setdefault(place, []).insert(0, self._changes.pop(place))
        with self._mounting():
            self._cover_everything()

    def prepare(self, files: Mapping[str, bytes], stamp: int) -> None:
        repository = self.site.repository
        with self._mounting():
            if self._changed_places() - {repository}:
                self._cover_everything()
            if self._listing_of_changes() != self._prepared or files.keys() != self._edited:
                linux.unmount(repository)
                self._cover_repository(files, stamp)
            else:  # far quicker than a new overlay, and most jobs edit the same file as the last
                for path, content in files.items():
                    Path(repository, path).write_bytes(content)
                    os.utime(f"{repository}/{path}", (stamp, stamp))
        self._prepared = self._listing_of_changes()

    def confine(self, outside: list[str] | None) -> None:
        for handle in (self._uncovered, *self._handles):
            os.close(handle)
        rights = self._own_rights & ~_MOUNTING_AND_TRACING
        linux.set_capabilities(rights, rights)
        linux.forbid_new_privileges()
        if self.site.view.landlock:  # for its other effect: no path leads through another process in /proc
            landlock.Rules(["/"]).enforce()

    def changeable(self) -> dict[str, str]:
        return {place: f"{self._layers}/{layer}" for place, layer in self._changes.items()}

    def keep_bytecode(self) -> None:
        for number, place in enumerate(self._places()):
            if self._holds_run(place):
                continue
            changes = f"{self._in_layers}/{self._changes.get(place)}"
            for path, (mode, *_) in listing(changes).items():
                source_folder = os.path.dirname(os.path.dirname(os.path.join(self._real[place], path)))
                if path.endswith(".pyc") and stat.S_ISREG(mode) and os.path.isdir(source_folder):
                    kept = f"{self.site.run.exchange}/bytecode/{number}"
                    _make_parents(kept, self._real[place], path)
                    shutil.copy2(f"{changes}/{path}", f"{kept}/{path}")

    def _places(self) -> tuple[str, ...]:
        return self.site.repository, *self.site.view.places

    def _listing_of_changes(self) -> Listing:
        layer = f"{self._in_layers}/{self._changes[self.site.repository]}"
        return listing(layer) | {"": (os.stat(layer).st_mode,)}

    def _changed_places(self) -> set[str]:
        return {place for place, layer in self._changes.items() if self._is_used(place, layer)}

    def _is_used(self, place: str, layer: str) -> bool:
        folder = f"{self._in_layers}/{layer}"
        return os.stat(folder).st_mode != os.stat(self._real[place]).st_mode or bool(os.listdir(folder))

    @contextmanager
    def _mounting(self) -> Iterator[None]:
        """The user's code runs in this process too, so it has its extra rights only for a moment."""
        linux.set_capabilities(self._all_rights, self._all_rights)
        yield
        linux.set_capabilities(self._own_rights, self._all_rights)

    def _cover_everything(self) -> None:
        site = self.site
        linux.call("setns", self._uncovered, linux.NEW_MOUNTS)
        linux.call("unshare", linux.NEW_MOUNTS)
        while self._handles:
            os.close(self._handles.pop())
        shared = (site.folder, site.run.exchange, *site.view.writable)
        # A socket cannot be reached through an overlay.
        shown = (site.run.path, *shared, *_listening_sockets())
        self._in_layers = self._hold(self._layers)
        self._real = {}
        for path in (*self._places(), *shown):
            with suppress(OSError):
                self._real[path] = self._hold(path)
        for place in site.view.places:
            # One that takes no overlay stays read-only. But changes that were kept must not get lost.
            with nullcontext() if place in self._frozen else suppress(OSError, KeyError):
                self._cover(place, self._new_layer(place))
        for path in shown:
            with suppress(OSError, KeyError):
                linux.mount(self._real[path], path, flags=linux.BIND | linux.RECURSIVE)
                linux.set_read_only(path, path not in shared)
        self._cover_repository({}, 0)

    def _cover_repository(self, files: Mapping[str, bytes], stamp: int) -> None:
        site, real = self.site, self._real[self.site.repository]
        layer, self._edited = self._new_layer(site.repository), set(files)
        for path, content in files.items():
            _make_parents(layer, real, path)
            put_file(f"{layer}/{path}", content, mode_of(f"{real}/{path}"), stamp)
        self._cover(site.repository, layer, *([site.run.probes] if site.probed else []), site.run.snapshot)

    def _cover(self, place: str, changes: str, *ours: str) -> None:
        frozen = (f"{self._in_layers}/{layer}" for layer in self._frozen.get(place, ()))
        bytecode = f"{self.site.run.bytecode}/{self._places().index(place)}"
        # By handles, as a path may hold the commas and colons that separate these options.
        handles = [os.open(layer, os.O_PATH) for layer in (*ours, bytecode) if os.path.isdir(layer)]
        try:
            lower = [*frozen, *(f"/proc/self/fd/{handle}" for handle in handles), self._real[place]]
            self._mount_overlay(place, ":".join(lower), changes)
        finally:
            for handle in handles:
                os.close(handle)

    def _mount_overlay(self, target: str, lower: str, changes: str) -> None:
        os.mkdir(f"{changes}-work")
        options = f"lowerdir={lower},upperdir={changes},workdir={changes}-work,{self._options}"
        linux.mount("overlay", target, "overlay", options=options)

    def _new_layer(self, place: str) -> str:
        if old := self._changes.get(place):
            remove(f"{self._in_layers}/{old}")
            remove(f"{self._in_layers}/{old}-work")
        self._changes[place] = f"{'memory/' if self._holds_run(place) else ''}{next(self._numbers)}"
        os.mkdir(layer := f"{self._in_layers}/{self._changes[place]}")
        shutil.copymode(self._real[place], layer)
        return layer

    def _holds_run(self, place: str) -> bool:
        """A layer cannot be stacked on the folder that it lies in, so that one's are kept in memory."""
        return self.site.run.path.startswith(f"{place}/")

    def _hold(self, path: str) -> str:
        """A path that still leads there once it is covered."""
        self._handles.append(os.open(path, os.O_PATH))
        return f"/proc/self/fd/{self._handles[-1]}"

    def _try_an_overlay(self) -> None:
        """Replacing a folder takes extended attributes, which not every file system has."""
        os.chdir(self._layers)
        os.makedirs("lower/folder")
        os.mkdir("upper")
        self._mount_overlay("lower", "lower", "upper")
        os.rmdir("lower/folder")
        os.mkdir("lower/folder")
        linux.unmount("lower")


class MountedCopyWorkspace(OverlayWorkspace):
    """For the audit: a plain copy stands at the repository's path, and the rest is covered as usual."""

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._copy = Copy(site.copy, site.view.copy_of)

    def prepare(self, files: Mapping[str, bytes], stamp: int) -> None:
        self._copy.put(files, stamp)
        with self._mounting():
            self._cover_everything()

    def undo_job(self) -> bool:
        return all([super().undo_job(), self._copy.restore()])

    def _cover_repository(self, files: Mapping[str, bytes], stamp: int) -> None:
        repository = self.site.repository
        linux.mount(self.site.copy, repository, flags=linux.BIND)
        for path in self.site.view.environments:
            linux.mount(f"{self._real[repository]}/{path}", f"{repository}/{path}", flags=linux.BIND)


def _become_owner_of_namespace() -> None:
    """Any user may mount in a user namespace of their own. They keep their ids."""
    user, group = os.geteuid(), os.getegid()
    linux.call("unshare", linux.NEW_USER | linux.NEW_MOUNTS)
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")


def _make_parents(layer: str, real: str, path: str) -> None:
    """A folder in a layer lends its mode to the real one."""
    for folder in reversed(Path(path).parents):
        if not os.path.isdir(made := f"{layer}/{folder}"):
            os.makedirs(os.path.normpath(made))
            if os.path.isdir(f"{real}/{folder}"):
                os.chmod(made, mode_of(f"{real}/{folder}") | stat.S_IRWXU)


def _listening_sockets() -> set[str]:
    with suppress(OSError):
        rows = (line.split(None, 7) for line in Path("/proc/net/unix").read_bytes().splitlines())
        return {os.fsdecode(row[7]) for row in rows if len(row) == 8 and row[7].startswith(b"/")}
    return set()
