"""Removing scratch files, whatever a mutant did to them."""

import os
import shutil
from contextlib import suppress


def remove(path: str | os.PathLike[str]) -> None:
    try:
        os.unlink(path)
    except FileNotFoundError:
        pass
    except OSError:
        shutil.rmtree(path, ignore_errors=True)
        if os.path.isdir(path) and not os.path.islink(path):  # something in it is read-only
            for folder, inner, files in os.walk(path):
                for name in (".", *inner, *files):
                    if not os.path.islink(entry := os.path.join(folder, name)):
                        with suppress(OSError):
                            os.chmod(entry, 0o700)
            shutil.rmtree(path, ignore_errors=True)
