#!/usr/bin/python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Run Debian's test suites on the real platforms and under fpmode run --like.

Of the tests that pass natively, count the platform's failures that fpmode
reproduces, and those that it invents. Each difference needs a row in causes.tsv.
The output is TAP and then the table; docs/suites.md has the method.
"""

import argparse
import collections
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("FPMODE_BUILD", HERE.parent.parent / "build")).resolve()
ROOTS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "fpmode/suites"

# The reference BLAS is named, or apt would choose one with a kernel for each
# processor.
PACKAGES = [
    *("libblas-dev", "liblapack3", "liblapack-test"),
    *("python3-scipy", "python3-pytest", "python3-hypothesis"),
]
# What computes in each suite, which must be of one version on both sides.
COMPUTING = ["libc6", "liblapack3", "python3-numpy", "python3-scipy"]

# The parts that compute in floating point.
PARTS = {
    "numpy": "core|fft|lib|linalg|ma|matrixlib|polynomial|random",
    "scipy": "(?!_|datasets|io).*",
    "lapack": ".*",
    "go": "encoding/(gob|json)|expvar|fmt|go/constant|image(/.*)?|math(/.*)?|sort"
    "|strconv|text/template",
}

Test = tuple[str, str]  # Its part and its name.
Verdicts = dict[Test, str]


def read_table(path: Path) -> list[list[str]]:
    lines = path.read_text(errors="replace").split("\n") if path.exists() else []
    return [line.split("\t") for line in lines if line and line[0] != "#"]


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def checksum(text: str) -> int:
    return zlib.crc32(text.encode())


@cache
def versions(release: str, arch: str) -> dict[str, str]:
    lines = debian(release, "versions", arch, *PACKAGES).splitlines()
    found = dict(map(str.split, lines))
    return {name: re.sub(r"\+b\d+$", "", found[name]) for name in COMPUTING}


def sources(release: str, arch: str) -> list[str]:
    """The versions, without the security updates, which reach some ports late."""
    return [re.sub(r"\+deb\d+u\d+$", "", v) for v in versions(release, arch).values()]


def debian(release: str, *arguments: str | Path) -> str:
    options = [] if release == "-" else ["-s", release]
    return output_of(HERE / "../vm/debian", *options, *arguments)


def version_key(release: str, arch: str) -> str:
    return f"{checksum(str(versions(release, arch))):08x}"


def unpack(release: str, arch: str) -> Path:
    """Return a folder with the current packages, in place of any older one."""
    parent = ROOTS / f"{'host' if release == '-' else release}-{arch}"
    root = parent / version_key(release, arch)
    if (root / ".complete").exists():
        return root
    shutil.rmtree(parent, ignore_errors=True)
    debian(release, "unpack", arch, root, *PACKAGES)
    # Bytecode is portable, and an emulator would be slow to compile it.
    host = root if arch == "amd64" else unpack(release, "amd64")
    script = '. "$1"; root=$2; shift 2; $(loader_command "$root") "$@"'
    command = ["sh", "-c", script, "sh", f"{HERE}/../platforms/lib", str(host)]
    command += [f"{host}/usr/bin/python3", "-m", "compileall", "-qq", "-x", "pythran"]
    # It fails on the examples of bad syntax that some packages hold.
    subprocess.run([*command, *root.glob("usr/lib/python3*")], check=False)
    (root / ".complete").touch()
    return root


@dataclass
class Side:
    """One way to run a suite. Its verdicts are kept, and only new tests are run."""

    suite: str
    folder: Path
    environment: dict[str, str]
    launcher: list[str] = field(default_factory=list)

    def verdicts(self) -> Verdicts:
        return {(row[0], row[1]): row[2] for row in read_table(self.folder / "kept")}

    def keep(self, verdicts: Verdicts) -> None:
        with open(self.folder / "kept", "a") as kept:
            kept.writelines(f"{p}\t{n}\t{v}\n" for (p, n), v in verdicts.items())

    def run(self, tests: Iterable[Test]) -> tuple[Verdicts, bool]:
        """Run tests of one part. Return their verdicts, and whether it finished."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as name:
            work = Path(name)
            (work / "selection").write_text("".join(f"{p}\t{n}\n" for p, n in tests))
            environment = os.environ | self.environment
            environment |= {"SELECTION": f"{work}/selection", "LOGS": f"{work}/logs"}
            environment |= {"EXTENT": "default", "PARTS": ".*"}
            with open(work / "verdicts", "w") as output:
                command = [str(HERE / "verdicts"), self.suite, *self.launcher]
                subprocess.run(command, env=environment, stdout=output, check=True)
            for log in (work / "logs").iterdir():
                with open(self.folder / log.name, "ab") as kept:
                    kept.write(log.read_bytes())
            rows = read_table(work / "verdicts")
        verdicts = {(row[0], row[1]): row[2] for row in rows[:-1]}
        if self.suite == "lapack":
            verdicts = {
                test: "passed" if "passed" in line else "failed"
                for test, line in verdicts.items()
                if re.search("threshold|failed", line)
            }
        return verdicts, rows[-1][2] == "0"

    def unreported(self, test: Test, reported: Verdicts, finished: bool) -> str:
        if not finished:
            return "crashed"
        # Its file could not be imported, or LAPACK left out the line of success.
        if (test[0], test[1].split("::")[0]) in reported or self.suite == "lapack":
            return "failed"
        # A test's name can hold a type's size, or a number that it computes.
        return "absent"

    def judge(self, tests: list[Test]) -> Verdicts:
        """Return a verdict for each test. After a crash, go on with the rest."""
        known = self.verdicts()
        for part in dict.fromkeys(part for part, _ in tests):
            while left := [t for t in tests if t[0] == part and t not in known]:
                new, finished = self.run(left)
                if finished or not any(test in new for test in left):
                    new = {t: self.unreported(t, new, finished) for t in left} | new
                self.keep(new)
                known |= new
        return {test: known[test] for test in tests}

    def passing(self, units: list[Test]) -> list[Test]:
        """Return the quick tests that pass, in these files or whole parts."""
        known = self.verdicts()
        for part in dict.fromkeys(part for part, _ in units):
            if left := [u for u in units if u[0] == part and u not in known]:
                new, finished = self.run(left)
                if not finished:
                    sys.exit(f"{self.suite} {part} dies natively: see {self.folder}")
                self.keep(new | dict.fromkeys(left, "listed"))
        wanted = set(units)
        return [
            (part, name)
            for (part, name), verdict in self.verdicts().items()
            if verdict == "passed"
            and {(part, name.split("::")[0]), (part, "(exit)")} & wanted
        ]


def list_units(suite: str, root: Path, one_in: int) -> list[Test]:
    """Return the sample: test files for Python, and otherwise whole parts."""
    package = root / "usr/lib/python3/dist-packages" / suite
    if package.exists():
        files = sorted(str(p.relative_to(package)) for p in package.rglob("test_*.py"))
        units = [(part, name) for part, _, name in (f.partition("/") for f in files)]
    else:
        script = '. "$1"; list_parts'
        parts = output_of("sh", "-c", script, "sh", HERE / "runners" / suite)
        units = [(part, "(exit)") for part in parts.split()]
    return [
        (part, name)
        for part, name in units
        if re.fullmatch(PARTS[suite], part) and checksum(f"{part}/{name}") % one_in == 0
    ]


def make_sides(platform: str, release: str, suite: str) -> tuple[Side, Side, Side]:
    """Return the native, the real and the modelled side."""
    references = read_table(HERE / "../platforms/references.tsv")
    arch = next(row[1] for row in references if row[0] == platform)
    if suite == "go":
        key = real_key = output_of("go", "env", "GOVERSION").strip()
        host, real = {}, {}
    else:
        if sources(release, arch) != sources(release, "amd64"):
            sys.exit(f"Debian's mirror has other versions for {arch} than for amd64")
        key, real_key = version_key(release, "amd64"), version_key(release, arch)
        host = {"ROOT": str(unpack(release, "amd64"))}
        real = {"ROOT": str(unpack(release, arch))}
    # A failure that the test's authors expect on the platform is a real one too.
    strict = {"PYTEST_ADDOPTS": "--runxfail"}
    folder = BUILD / "suites/measure" / f"{suite}-{key}"
    real_folder = folder.with_name(f"{suite}-{real_key}") / platform
    launcher = ["fpmode", "run", f"--like={platform}-linux"]
    return (
        Side(suite, folder / "native", host),
        Side(suite, real_folder, real | strict | {"REFERENCE": platform}),
        Side(suite, folder / f"{platform}-fpmode", host | strict, launcher),
    )


def find_kind(platform: str, test: str, where: str) -> str:
    for platforms, tests, fails, kind, _ in read_table(HERE / "causes.tsv"):
        if all(map(re.fullmatch, (platforms, tests, fails), (platform, test, where))):
            return kind
    return "unexplained"


def compare(
    platform: str, suite: str, real: Verdicts, modelled: Verdicts
) -> tuple[collections.Counter[str], list[str]]:
    """Return the counts for the table, and the differences that have no cause."""
    counts: collections.Counter[str] = collections.Counter()
    unexplained = []
    for test, verdict in real.items():
        if verdict == "skipped" or "absent" in (verdict, modelled[test]):
            continue
        counts["tests"] += 1
        # Under fpmode, anything but what happened natively is a failure.
        failures = verdict != "passed", modelled[test] != "passed"
        if not any(failures):
            continue
        where = "both" if all(failures) else "real" if failures[0] else "fpmode"
        name = " ".join((suite, *test))
        kind = find_kind(platform, name, where)
        if kind == "unexplained" and where != "both":
            unexplained.append(f"{where}\t{name}")
        counts["other" if kind == "other" and failures[0] else where] += 1
    return counts, unexplained


def print_table(rows: dict[tuple[str, str], collections.Counter[str]]) -> None:
    print(
        "# | Platform | Suite | Tests | Real failures | Reproduced | False failures "
        "| Other real failures |\n# |---|---|--:|--:|--:|--:|--:|"
    )
    total = sum(rows.values(), collections.Counter[str]())
    for (platform, suite), n in (*rows.items(), (("All", ""), total)):
        cells = n["tests"], n["real"] + n["both"], n["both"], n["fpmode"], n["other"]
        print("# |", platform, "|", suite, "|", *(f"{cell:,} |" for cell in cells))


def measure(
    platform: str, release: str, suite: str, one_in: int, again: str
) -> collections.Counter[str]:
    native, real, modelled = make_sides(platform, release, suite)
    root = Path(native.environment.get("ROOT", "/"))
    tests = native.passing(list_units(suite, root, one_in))
    truth = real.judge(tests)
    if again == "all":
        shutil.rmtree(modelled.folder, ignore_errors=True)
    elif again == "failing" and (old := modelled.verdicts()):
        (modelled.folder / "kept").unlink()
        modelled.keep({t: v for t, v in old.items() if v == truth.get(t) == "passed"})
    counts, unexplained = compare(platform, suite, truth, modelled.judge(tests))
    status = "ok" if counts["tests"] and not unexplained else "not ok"
    print(f"{status} - suites: {suite} as on {platform} ({counts['tests']} compared)")
    for line in unexplained:
        print(f"#   fails only on one side, with no row in causes.tsv: {line}")
    sys.stdout.flush()
    return counts


def main() -> None:
    samples = {row[0]: row[1:] for row in read_table(HERE / "samples.tsv")}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platforms", nargs="+", choices=samples, default=samples)
    parser.add_argument("--suites", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument(
        "--again",
        choices=("all", "failing", "none"),
        default="all",
        help="which tests to run under fpmode again (default: all)",
    )
    options = parser.parse_args()
    if os.uname().machine != "x86_64":
        print("# does not apply - suites: only on x86_64")
        return
    rows = {}
    for platform in options.platforms:
        release, *shares = samples[platform]
        for suite, one_in in zip(PARTS, map(int, shares)):
            if suite in options.suites:
                counts = measure(platform, release, suite, one_in, options.again)
                rows[platform, suite] = counts
    print_table(rows)


if __name__ == "__main__":
    main()
