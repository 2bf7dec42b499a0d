"""Python imports this at every start in a recorded check. It waits for pytest or unittest to be imported."""

from __future__ import annotations

import atexit
import os
import sys

# Importing typing would slow down every start.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

HERE = os.path.dirname(os.path.abspath(__file__))


def load(name: str) -> ModuleType:
    """Imports a hook. The hooks' folder is on the path only meanwhile, so that the project never sees it."""
    sys.path.insert(0, HERE)
    try:
        return __import__(name)
    finally:
        sys.path.remove(HERE)


class Finder:
    """Hands a runner's module to its hook as soon as the module has been imported."""

    def __init__(self) -> None:
        self.waiting = {"_pytest.config": "ralph_pytest", "unittest": "ralph_unittest"}

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self.waiting:
            return None
        from importlib.machinery import PathFinder, SourceFileLoader

        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.origin is None or type(spec.loader) is not SourceFileLoader:
            return None
        hook = self.waiting[name]

        class Loader(SourceFileLoader):
            def exec_module(self, module: ModuleType) -> None:
                import contextlib

                super().exec_module(module)
                # A runner too old or too new for the hook runs unrecorded.
                with contextlib.suppress(Exception):
                    load(hook).attach(module)

        spec.loader = Loader(name, spec.origin)
        return spec


def report_crash() -> None:
    """A test script can fail on an import before it has come to unittest."""
    error = getattr(sys, "last_value", None)
    if error is not None and "RALPH_RECORD" in os.environ:
        load("ralph_unittest").script_crashed(error)


def import_the_next_sitecustomize() -> None:
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)


sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != HERE]
if "RALPH_MOVED_FROM" in os.environ:
    load("ralph_moved").attach()
# A worker of pytest-xdist has no record of its own, and still needs the hook.
sys.meta_path.insert(0, Finder())
atexit.register(report_crash)
import_the_next_sitecustomize()
