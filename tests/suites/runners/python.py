# SPDX-License-Identifier: LGPL-2.1-or-later
"""python.py pytest|unittest TARGET SELECTED RESULTS LIMIT

Run the tests of a folder or a module, and write each verdict as soon as it is
known, so that a crash loses none. Until then a test's verdict is "crashed".
SELECTED lists tests, or for pytest the files to choose them from.

A LIMIT other than "-" shortens a run that has no selection. A test that takes
over LIMIT seconds of CPU time is stopped, with the verdict "slow", and only a
sample of a parametrised test's cases is run. In a run of selected tests, one that
takes over HANG_FACTOR times as long ends the process.
"""

import collections
import contextlib
import os
import random
import re
import resource
import signal
import sys
import unittest
import zlib
from pathlib import Path

SAMPLE_SIZE = 16
HANG_FACTOR = 1000


class Slow(BaseException):
    pass


def cpu_time():
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def name_tests(tests, identify):
    """Give each test a name of its own that is the same in every run."""
    counts = collections.Counter()
    for test in tests:
        name = re.sub(r"0x[0-9a-f]{6,}|[^ -~]", "?", identify(test))
        counts[name] += 1
        yield name + (f"#{counts[name]}" if counts[name] > 1 else ""), test


def sample(names):
    cases = collections.defaultdict(list)
    for name in sorted(names, key=lambda name: zlib.crc32(name.encode())):
        cases[name.split("[")[0]].append(name)
    return {name for group in cases.values() for name in group[:SAMPLE_SIZE]}


class Recorder:
    def __init__(self, selected, results, limit):
        lines = set(Path(selected).read_text().splitlines())
        self.files = {line.split("::")[0] for line in lines}
        self.selected = {line for line in lines if not line.endswith(".py")}
        self.results = os.open(results, os.O_WRONLY | os.O_APPEND)
        seconds = 0 if limit == "-" else float(limit)
        self.limit = 0 if self.selected else seconds
        self.deadline = HANG_FACTOR * seconds if self.selected else 0
        self.pid = os.getpid()
        self.names = {}
        self.verdicts = None

    def choose(self, tests, identify):
        named = dict(name_tests(tests, identify))
        chosen = sample(named) if self.limit else self.selected or named
        self.names = {id(test): name for name, test in named.items()}
        return [test for name, test in named.items() if name in chosen]

    def start(self, test):
        self.write(self.names[id(test)], "crashed")
        if self.deadline:
            signal.setitimer(signal.ITIMER_VIRTUAL, self.deadline)
        # Many tests draw numbers without a seed of their own.
        random.seed(1)
        if "numpy.random" in sys.modules:
            sys.modules["numpy.random"].seed(1)
        self.verdicts = set()
        self.started = cpu_time()

    @contextlib.contextmanager
    def limited(self):
        if self.limit:
            signal.signal(signal.SIGPROF, self.interrupt)
            signal.setitimer(signal.ITIMER_PROF, self.limit)
        try:
            yield
        finally:
            if self.limit:
                signal.setitimer(signal.ITIMER_PROF, 0)

    def interrupt(self, *_):
        self.verdicts.add("slow")
        raise Slow

    def stop(self, test):
        seconds = cpu_time() - self.started
        if 0 < self.limit < seconds:
            self.verdicts.add("slow")
        worst = [
            each for each in ("slow", "failed", "skipped") if each in self.verdicts
        ]
        self.write(self.names[id(test)], (worst + ["passed"])[0], seconds)
        self.verdicts = None

    def write(self, name, verdict, seconds=0):
        if os.getpid() == self.pid:
            os.write(self.results, f"{name}\t{verdict}\t{seconds:.3f}\n".encode())


def run_pytest(folder, recorder):
    import pytest

    class Plugin:
        def pytest_collectreport(self, report):
            if report.failed:
                recorder.write(report.nodeid, "failed")

        @pytest.hookimpl(trylast=True)
        def pytest_collection_modifyitems(self, items):
            items[:] = recorder.choose(items, lambda item: item.nodeid)

        @pytest.hookimpl(hookwrapper=True)
        def pytest_runtest_protocol(self, item):
            recorder.start(item)
            yield
            recorder.stop(item)

        @pytest.hookimpl(hookwrapper=True)
        def pytest_runtest_call(self):
            with recorder.limited():
                yield

        @pytest.hookimpl(hookwrapper=True)
        def pytest_runtest_makereport(self, call):
            # To format the traceback of an interruption would take longer.
            if "slow" in recorder.verdicts:
                call.excinfo = None
            yield

        def pytest_runtest_logreport(self, report):
            recorder.verdicts.add(report.outcome)

    files = {f"{folder}/{name}" for name in recorder.files}
    options = "-q --assert=plain --tb=short --disable-warnings --capture=sys "
    options += "--continue-on-collection-errors -p no:cacheprovider -p no:logging"
    if recorder.limit:
        options += " -m not(slow)"
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    status = pytest.main(
        [*options.split(), f"--rootdir={folder}", f"--confcutdir={Path(folder).parent}"]
        + (sorted(files) or [folder]),
        plugins=[Plugin()],
    )
    codes = pytest.ExitCode
    return 0 if status in (codes.TESTS_FAILED, codes.NO_TESTS_COLLECTED) else status


def flatten(suite):
    for test in suite:
        yield from flatten(test) if isinstance(test, unittest.TestSuite) else [test]


def run_unittest(module, recorder):
    from test import support

    class Result(unittest.TextTestResult):
        def startTest(self, test):
            super().startTest(test)
            self.before = len(self.errors + self.failures), len(self.skipped)
            recorder.start(test)
            # An interruption anywhere else would end the whole run.
            test._callTestMethod = recorder.limited()(test._callTestMethod)

        def stopTest(self, test):
            if len(self.errors + self.failures) > self.before[0]:
                recorder.verdicts.add("failed")
            if len(self.skipped) > self.before[1]:
                recorder.verdicts.add("skipped")
            recorder.stop(test)
            super().stopTest(test)

    # By default every resource is allowed, the network included.
    support.use_resources = []
    support.verbose = 0
    try:
        suite = unittest.defaultTestLoader.loadTestsFromName(module)
    except unittest.SkipTest:
        recorder.write(module, "skipped")
        return 0
    tests = recorder.choose(flatten(suite), lambda test: test.id())
    unittest.TextTestRunner(resultclass=Result).run(unittest.TestSuite(tests))
    return 0


if __name__ == "__main__":
    framework, target, *arguments = sys.argv[1:]
    run = {"pytest": run_pytest, "unittest": run_unittest}[framework]
    sys.exit(run(target, Recorder(*arguments)))
