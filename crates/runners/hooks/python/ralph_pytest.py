"""A pytest plugin that records each report. It is registered by hand, so `-p` and `addopts` stay the project's."""

from __future__ import annotations

import os
from collections.abc import Generator
from typing import Any

from ralph_record import Record, describe


def attach(config_module: Any) -> None:
    get_config = config_module.get_config

    def get_config_with_plugin(*args: Any, **kwargs: Any) -> Any:
        config = get_config(*args, **kwargs)
        record = Record.start("pytest")
        if record or "PYTEST_XDIST_WORKER" in os.environ:
            config.pluginmanager.register(Collector(record), "ralph-collector")
        if record:
            config.pluginmanager.register(Reporter(record, config), "ralph-reporter")
        return config

    config_module.get_config = get_config_with_plugin
    # These stand for `pytest.hookimpl`, since pytest is only half imported.
    for hook in (Collector.pytest_runtest_makereport, Collector.pytest_make_collect_report):
        config_module.hookimpl(hookwrapper=True)(hook)
    config_module.hookimpl(hookwrapper=True)(Reporter.pytest_load_initial_conftests)
    config_module.hookimpl(tryfirst=True)(Collector.pytest_configure)
    config_module.hookimpl(optionalhook=True)(Reporter.pytest_configure_node)


def selected_args(config: Any, files: list[str]) -> list[str]:
    """Those of `files` that the command line or `testpaths` leads to."""
    files = [file for file in files if file.endswith(".py") and os.path.isfile(file)]
    if config.option.pyargs:
        return files
    chosen = []
    for arg in config.args:
        path = os.path.realpath(str(arg).split("::")[0])
        if path in files:
            chosen.append(str(arg))
        chosen.extend(file for file in files if file.startswith(path + os.sep))
    return list(dict.fromkeys(chosen))


class Collector:
    """The part that runs where the tests do, which under xdist is in each worker. Reports carry what it adds."""

    def __init__(self, record: Record | None) -> None:
        self.selection = (record.keep_going, record.files, record.names) if record else (False, None, [])

    def pytest_configure(self, config: Any) -> None:
        keep_going, files, self.names = getattr(config, "workerinput", {}).get("ralph", self.selection)
        if keep_going:
            config.option.maxfail = 0
            config.option.stepwise = False
            config.option.continue_on_collection_errors = True
        if files is not None:
            config.args = selected_args(config, files)

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        # Only functions have an original name. Other items, such as doctests, go by their file.
        if self.names:
            items[:] = [item for item in items if getattr(item, "originalname", None) in (None, *self.names)]

    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        report = (yield).get_result()
        report.ralph_file = str(getattr(item, "path", None) or item.fspath)
        if call.excinfo is not None and report.failed:
            report.ralph_error = describe(call.excinfo.value)

    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if not report.failed:
            return
        report.ralph_file = str(getattr(collector, "path", None) or collector.fspath)
        excinfo = getattr(getattr(report, "call", None), "excinfo", None)
        if excinfo is not None:
            report.ralph_error = describe(unwrap(excinfo.value))


def unwrap(error: BaseException) -> BaseException:
    """The exception that pytest wrapped in one of its own."""
    wrapped = type(error).__name__ in ("CollectError", "ConftestImportFailure")
    return (error.__cause__ or error) if wrapped else error


class Reporter:
    def __init__(self, record: Record, config: Any) -> None:
        self.record = record
        self.config = config
        self.finished: set[str] = set()
        self.complete = False
        config.add_cleanup(lambda: record.end(self.complete))

    def pytest_load_initial_conftests(self) -> Generator[None, Any, None]:
        excinfo = (yield).excinfo
        if excinfo and type(excinfo[1]).__name__ == "ConftestImportFailure":
            folder = os.path.dirname(str(excinfo[1].path))
            self.record.write(event="unloaded", file=folder, error=describe(unwrap(excinfo[1])))

    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["ralph"] = (self.record.keep_going, self.record.files, self.record.names)

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.record.write(event="unloaded", file=self.file(report), error=self.error(report))

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.finished.add(report.nodeid)
        is_subtest = hasattr(report, "context")
        if report.failed:
            status = "failed"
        elif is_subtest or report.outcome == "rerun":
            return
        elif report.skipped or hasattr(report, "wasxfail"):
            status = "skipped"
        elif report.when == "call":
            status = "passed"
        else:
            return
        name = report.nodeid.partition("::")[2]
        self.record.write(
            event="test",
            file=self.file(report),
            name=name,
            path=name.partition("[")[0].split("::") if name else [],
            status=status,
            error=self.error(report) if report.failed else None,
        )

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        passed, failed, no_tests = 0, 1, 5
        self.complete = exitstatus in (passed, failed, no_tests) and len(self.finished) >= session.testscollected
        if exitstatus == no_tests and self.record.files is not None:
            session.exitstatus = passed

    def file(self, report: Any) -> str:
        root = str(getattr(self.config, "rootpath", None) or self.config.rootdir)
        return getattr(report, "ralph_file", None) or os.path.join(root, report.nodeid.partition("::")[0])

    @staticmethod
    def error(report: Any) -> object:
        return getattr(report, "ralph_error", None) or {"message": str(report.longrepr)[-4000:]}
