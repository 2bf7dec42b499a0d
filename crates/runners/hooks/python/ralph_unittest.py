"""Records what unittest tells its result object. The runner and its result class stay the project's."""

from __future__ import annotations

import os
import re
import sys
import traceback
from collections.abc import Iterator
from typing import Any

from ralph_record import START_DIR, Record, describe

STATUS_OF_METHOD = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addSubTest": "failed",
}


def attach(unittest: Any) -> None:
    run = unittest.TextTestRunner.run
    load_name = unittest.TestLoader.loadTestsFromName

    def recorded_run(runner: Any, suite: Any) -> Any:
        record = Record.start("unittest")
        if record is None:
            return run(runner, suite)
        recorder = Recorder(record, runner, suite)
        try:
            result = run(runner, suite)
        except BaseException:
            record.end(False)
            raise
        record.end(not result.shouldStop)
        if not recorder.planned and record.files is not None:
            sys.exit(0)
        return result

    def load_name_or_carry_on(loader: Any, name: str, module: Any = None) -> Any:
        """Unlike discovery, a name on the command line ends the whole run when its module raises."""
        try:
            return load_name(loader, name, module)
        except Exception:
            if not os.path.exists(os.path.join(os.environ.get("RALPH_RECORD", os.devnull), "keep-going")):
                raise
            return unittest.loader._make_failed_import_test(name, loader.suiteClass)[0]

    unittest.TextTestRunner.run = recorded_run
    unittest.TestLoader.loadTestsFromName = load_name_or_carry_on


def script_crashed(error: BaseException) -> None:
    """Reports the module that raised, if this process was about to run unittest."""
    codes = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
    files = [os.path.join(START_DIR, code.co_filename) for code in codes if code.co_name == "<module>"]
    if Recorder.has_run or not files:
        return
    if files[0].endswith(os.path.join("unittest", "__main__.py")):
        files = files[1:]
    else:
        try:
            with open(files[0], "rb") as script:
                if b"unittest.main(" not in script.read():
                    return
        except OSError:
            return
    file = files[0] if files else getattr(error, "filename", None)
    record = Record.start("unittest") if file else None
    if record:
        record.write(event="unloaded", file=file, error=describe(error))
        record.end(False)


def cases(suite: Any) -> Iterator[Any]:
    if hasattr(suite, "_tests"):
        for member in suite._tests:
            yield from cases(member)
    else:
        yield suite


def did_not_load(test: Any) -> bool:
    return type(test).__name__ == "_FailedTest"


class Recorder:
    has_run = False

    def __init__(self, record: Record, runner: Any, suite: Any) -> None:
        Recorder.has_run = True
        self.record = record
        if record.keep_going:
            runner.failfast = False
        if record.files is not None:
            self.keep_only(suite, record.files)
        # Tests may change the folder or `sys.modules`, so their files are looked up before any runs.
        self.planned = {id(test): (test, self.file(test)) for test in cases(suite)}
        make_result = runner._makeResult
        runner._makeResult = lambda: self.listen(make_result())

    def keep_only(self, suite: Any, files: list[str]) -> None:
        if hasattr(suite, "_tests"):
            suite._tests = [test for test in suite._tests if hasattr(test, "_tests") or self.is_in(test, files)]
            for member in suite._tests:
                self.keep_only(member, files)

    def is_in(self, test: Any, files: list[str]) -> bool:
        method = "runTest" if did_not_load(test) else getattr(test, "_testMethodName", "runTest")
        if self.record.names and method not in ("runTest", *self.record.names):
            return False
        path = self.file(test)
        return any(file == path or file.startswith(path + os.sep) for file in files)

    def file(self, test: Any) -> str:
        if did_not_load(test):
            # The loader keeps only the text of the traceback. Its first file in the project is the test module.
            for file in re.findall(r'^  File "(.+)", line \d+', str(test._exception), re.MULTILINE):
                file = os.path.realpath(file)
                if file.startswith(self.record.root + os.sep) and "site-packages" not in file and os.path.isfile(file):
                    return str(os.path.dirname(file) if file.endswith("__init__.py") else file)
            return str(os.path.join(START_DIR, *test._testMethodName.split("."))) + ".py"
        doctest = getattr(test, "_dt_test", None)
        file = doctest.filename if doctest else getattr(sys.modules.get(type(test).__module__), "__file__", None)
        return os.path.realpath(file or "")

    def listen(self, result: Any) -> Any:
        def wrap(name: str, method: Any) -> Any:
            def add(test: Any, *args: Any, **kwargs: Any) -> Any:
                excinfo = args[-1] if args and isinstance(args[-1], tuple) else None
                if name != "addSubTest" or excinfo:
                    self.add(test, STATUS_OF_METHOD[name], excinfo)
                return method(test, *args, **kwargs)

            return add

        for name in STATUS_OF_METHOD:
            if hasattr(result, name):
                setattr(result, name, wrap(name, getattr(result, name)))
        return result

    def add(self, test: Any, status: str, excinfo: Any) -> None:
        error = describe(excinfo[1]) if excinfo and status == "failed" else None
        if id(test) in self.planned:
            self.write(*self.planned[id(test)], status, error)
            return
        # A failure or a skip in the set-up of a class or module stands for each test in it.
        scope = re.fullmatch(r"(?:setUp|tearDown)(?:Class|Module) \((.+)\)", str(getattr(test, "description", "")))
        for member, file in self.planned.values() if scope else ():
            if scope and member.id().startswith(scope[1] + "."):
                self.write(member, file, status, error)

    def write(self, test: Any, file: str, status: str, error: dict[str, str] | None) -> None:
        if did_not_load(test):
            last = re.findall(r"^([\w.]+(?:Error|Exception)): (.*)", str(test._exception), re.MULTILINE)
            error = {"kind": last[-1][0], "message": last[-1][1]} if last else error
            self.record.write(event="unloaded", file=file, error=error)
        elif hasattr(test, "_dt_test") or not hasattr(test, "_testMethodName") or test._testMethodName == "runTest":
            self.record.write(event="test", file=file, name=test.id(), path=[], status=status, error=error)
        else:
            path = [*type(test).__qualname__.split("."), test._testMethodName]
            self.record.write(event="test", file=file, name=".".join(path), path=path, status=status, error=error)
