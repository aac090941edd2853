"""Lets the jobs of tox.ini share one folder, so that torch is installed once."""

from tox.plugin import impl
from tox.tox_env.python.virtual_env.runner import VirtualEnvRunner
from tox.tox_env.register import ToxEnvRegister


class SharedFolder(VirtualEnvRunner):
    @staticmethod
    def id() -> str:
        return "shared-folder"

    def _setup_env(self) -> None:
        """tox empties a folder that bears another job's name. It still notices changed dependencies."""
        self._prepare_env_dir()
        with self.cache.compare({"name": self.conf.name, "type": type(self).__name__}, "ToxEnv"):
            pass
        super()._setup_env()


@impl
def tox_register_tox_env(register: ToxEnvRegister) -> None:
    register.add_run_env(SharedFolder)
