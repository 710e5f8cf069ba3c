#!/usr/bin/env python3
"""Runs JAX's own tests on its CPU backend and on Tenon, and compares the outcomes.

CHECKOUT is an unmodified jax-ml/jax, at the tag of the JAX that is installed. Nothing is written to
it. The tests need absl-py, hypothesis and pytest.

Some cases skip themselves on any platform that is not named "cpu". They are run on Tenon in a
second round, with JAX's own flag for naming the device under test set to that.
"""

import argparse
import os
import subprocess
import sys
import xml.etree.ElementTree as ElementTree
from pathlib import Path
from typing import NamedTuple

FILES = ["lax_test", "lax_control_flow_test", "lax_numpy_test", "random_test", "nn_test"]
REQUIRED_SHARE = 0.99


class Outcome(NamedTuple):
    verdict: str  # passed, skipped or failed
    reason: str = ""


class Run(NamedTuple):
    outcomes: dict[str, Outcome]
    seconds: float


# -P keeps the checkout's own `jax` folder off the path.
PYTEST = [sys.executable, "-P", "-m", "pytest"]
PYTEST_WITH_NAME_CPU = [
    sys.executable,
    "-P",
    "-c",
    """
import jax, jax._src.test_util, pytest
jax.config.update("jax_test_dut", "cpu")
assert jax.default_backend() == "tenon"
raise SystemExit(pytest.main())
""",
]


def run_pytest(command: list[str], platform: str, report: Path) -> None:
    print(f"running {report.stem}", file=sys.stderr)
    report.unlink(missing_ok=True)
    environment = os.environ | {"JAX_PLATFORMS": platform, "PYTHONDONTWRITEBYTECODE": "1"}
    with report.with_suffix(".log").open("w") as log:
        done = subprocess.run(
            [*command, "-q", "--tb=short", "-pno:cacheprovider", f"--junitxml={report}"],
            cwd=report.parent,
            env=environment,
            stdout=log,
            stderr=subprocess.STDOUT,
        )
    if done.returncode not in (0, 1) or not report.exists():
        sys.exit(f"pytest ended with status {done.returncode}: see {log.name}")


def outcome_of(case: ElementTree.Element) -> Outcome:
    for tag, verdict in ("failure", "failed"), ("error", "failed"), ("skipped", "skipped"):
        if (found := case.find(tag)) is not None:
            return Outcome(verdict, " ".join(found.get("message", "").split())[:160])
    return Outcome("passed")


def run_round(options: argparse.Namespace, title: str, selections: dict[str, list[str]]) -> Run:
    """A selection has the cases of one file, as CLASS::NAME, or "" for all of them."""
    platform = title.split("-")[0]
    outcomes, seconds = {}, 0.0
    for file, cases in selections.items():
        report = options.reports.resolve() / f"{file}.{title}.xml"
        path = options.checkout.resolve() / "tests" / f"{file}.py"
        if platform not in options.reuse or not report.exists():
            pytest = PYTEST if title == platform else PYTEST_WITH_NAME_CPU
            run_pytest(
                [*pytest, *(f"{path}::{c}" if c else str(path) for c in cases)], platform, report
            )
        for suite in ElementTree.parse(report).iter("testsuite"):
            seconds += float(suite.attrib["time"])
            for case in suite.iter("testcase"):
                group = case.attrib["classname"].rpartition(".")[2]
                outcomes[f"{file}::{group}::{case.attrib['name']}"] = outcome_of(case)
    return Run(outcomes, seconds)


def having(verdict: str, run: Run) -> set[str]:
    return {name for name, outcome in run.outcomes.items() if outcome.verdict == verdict}


def by_file(names: set[str]) -> dict[str, list[str]]:
    selections: dict[str, list[str]] = {}
    for name in sorted(names):
        file, _, case = name.partition("::")
        selections.setdefault(file, []).append(case)
    return selections


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--files", nargs="+", default=FILES, metavar="NAME")
    parser.add_argument("--reports", type=Path, default=Path("build/jax-tests"), metavar="FOLDER")
    parser.add_argument(
        "--reuse",
        nargs="+",
        default=[],
        choices=["cpu", "tenon"],
        help="take these platforms' earlier reports, where there are any",
    )
    options = parser.parse_args()
    for name in options.files:
        if not (options.checkout / "tests" / f"{name}.py").exists():
            parser.error(f"{options.checkout} has no tests/{name}.py")
    options.reports.mkdir(parents=True, exist_ok=True)

    everything = {file: [""] for file in options.files}
    runs = {platform: run_round(options, platform, everything) for platform in ("cpu", "tenon")}
    expected = having("passed", runs["cpu"])
    skipped_by_name = by_file(expected & having("skipped", runs["tenon"]))
    runs["tenon-named-cpu"] = run_round(options, "tenon-named-cpu", skipped_by_name)

    ours = Run(runs["tenon"].outcomes | runs["tenon-named-cpu"].outcomes, 0)
    for name in sorted(expected - having("passed", ours)):
        print(name, *ours.outcomes.get(name, Outcome("missing")), sep=": ")
    for title, run in runs.items():
        counts = (f"{len(having(word, run))} {word}" for word in ("passed", "skipped", "failed"))
        print(f"{title}: {', '.join(counts)}, in {run.seconds:.0f} s")
    passed = len(expected & having("passed", ours))
    print(f"Tenon passes {passed} of the {len(expected)} that cpu passes")
    sys.exit(not expected or passed < REQUIRED_SHARE * len(expected))


if __name__ == "__main__":
    main()
