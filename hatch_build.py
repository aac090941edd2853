"""Puts the T5 chapter into the wheel, as data for `caughtby init --example t5`."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CarryExamples(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":  # it reads the checkout; a copy would go stale and hide src/caughtby
            return
        for name, paths in self.config["examples"].items():
            for path in ["pyproject.toml", *paths]:
                if Path(self.root, path).exists():
                    build_data["force_include"][path] = f"caughtby/example-{name}/{path}"
