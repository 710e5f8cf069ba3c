#!/usr/bin/env python3
"""Runs JAX's own tests on its CPU backend and on Tenon, and compares the outcomes.

CHECKOUT is an unmodified jax-ml/jax, at the tag of the JAX that is installed. Nothing is written to
it. The tests need absl-py, hypothesis and pytest.
"""

import argparse
import os
import subprocess
import sys
import xml.etree.ElementTree as ElementTree
from collections import Counter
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


def run_file(test: Path, platform: str, report: Path) -> None:
    report.unlink(missing_ok=True)
    # -P keeps the checkout's own `jax` folder off the path.
    command = [sys.executable, "-P", "-m", "pytest", "-q", "--tb=short", "-pno:cacheprovider"]
    environment = os.environ | {"JAX_PLATFORMS": platform, "PYTHONDONTWRITEBYTECODE": "1"}
    with report.with_suffix(".log").open("w") as log:
        done = subprocess.run(
            [*command, f"--junitxml={report}", test],
            cwd=report.parent,
            env=environment,
            stdout=log,
            stderr=subprocess.STDOUT,
        )
    if done.returncode not in (0, 1) or not report.exists():
        sys.exit(f"{test.name} ended with status {done.returncode} on {platform}: see {log.name}")


def outcome_of(case: ElementTree.Element) -> Outcome:
    for tag, verdict in ("failure", "failed"), ("error", "failed"), ("skipped", "skipped"):
        if (found := case.find(tag)) is not None:
            return Outcome(verdict, " ".join(found.get("message", "").split())[:160])
    return Outcome("passed")


def run_platform(options: argparse.Namespace, platform: str) -> Run:
    outcomes, seconds = {}, 0.0
    for name in options.files:
        report = options.reports.resolve() / f"{name}.{platform}.xml"
        if platform not in options.reuse or not report.exists():
            print(f"running {name} on {platform}", file=sys.stderr)
            run_file(options.checkout.resolve() / "tests" / f"{name}.py", platform, report)
        for suite in ElementTree.parse(report).iter("testsuite"):
            seconds += float(suite.attrib["time"])
            for case in suite.iter("testcase"):
                outcomes[f"{case.get('classname')}.{case.get('name')}"] = outcome_of(case)
    return Run(outcomes, seconds)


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

    runs = {platform: run_platform(options, platform) for platform in ("cpu", "tenon")}
    expected = [name for name, each in runs["cpu"].outcomes.items() if each.verdict == "passed"]
    ours = {name: runs["tenon"].outcomes.get(name, Outcome("missing")) for name in expected}
    lost = {name: each for name, each in ours.items() if each.verdict != "passed"}
    for name, each in lost.items():
        print(f"{each.verdict}: {name}: {each.reason}")
    for platform, run in runs.items():
        counts = Counter(each.verdict for each in run.outcomes.values())
        parts = ", ".join(f"{counts[word]} {word}" for word in ("passed", "skipped", "failed"))
        print(f"{platform}: {parts}, in {run.seconds:.0f} s")
    share = 1 - len(lost) / max(len(expected), 1)
    print(
        f"Tenon passes {len(expected) - len(lost)} of the {len(expected)} that cpu does: {share:.2%}"
    )
    sys.exit(not expected or share < REQUIRED_SHARE)


if __name__ == "__main__":
    main()
