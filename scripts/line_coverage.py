#!/usr/bin/env python3
"""The share of some files' lines that ran, in a build with --coverage. It fails below a bar."""

import argparse
import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def lines_of(build: Path, patterns: list[str]) -> dict[str, dict[int, bool]]:
    """For each file, whether each of its lines ran. A header's may have run in any object."""
    wanted = {path for pattern in patterns for path in ROOT.glob(pattern)}
    names = {f"{path.name}.gcno" for path in wanted}
    notes = [str(note) for note in build.resolve().rglob("*.gcno") if note.name in names]
    command = ["gcov", "--json-format", "--stdout", *notes]
    reports = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    files: dict[str, dict[int, bool]] = defaultdict(lambda: defaultdict(bool))
    for report in map(json.loads, reports.splitlines()):
        for file in report["files"]:
            path = Path(report["current_working_directory"], file["file"]).resolve()
            for line in file["lines"] if path in wanted else ():
                files[str(path.relative_to(ROOT))][line["line_number"]] |= line["count"] > 0
    return files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("bar", type=float, help="in per cent")
    parser.add_argument("patterns", nargs="+", help="such as 'core/**/*.[ch]'")
    options = parser.parse_args()
    files = lines_of(options.build, options.patterns)
    if not files:
        sys.exit(f"{options.build} has no counts for {' '.join(options.patterns)}")
    for name, lines in sorted(files.items()):
        if 100 * sum(lines.values()) < options.bar * len(lines):
            print(f"  {name}: {sum(lines.values())} of {len(lines)}")
    ran = [has_run for lines in files.values() for has_run in lines.values()]
    share = 100 * sum(ran) / len(ran)
    print(f"{' '.join(options.patterns)}: {share:.1f}% of {len(ran)} lines ran")
    sys.exit(share < options.bar)


if __name__ == "__main__":
    main()
