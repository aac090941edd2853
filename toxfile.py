"""Lets the jobs of tox.ini share one folder, so that torch is installed once."""

import json

from tox.plugin import impl
from tox.tox_env.api import ToxEnv


@impl
def tox_env_teardown(tox_env: ToxEnv) -> None:
    """tox empties a folder that is marked with another job's name. It still notices changed dependencies."""
    file = tox_env.env_dir / ".tox-info.json"
    if file.exists():
        info = json.loads(file.read_bytes())
        info.pop("ToxEnv", None)
        file.write_text(json.dumps(info), encoding="utf-8")
