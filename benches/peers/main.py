"""Runs Vantage and other assistants against one scripted model, and compares their figures with the targets.

Each run's figures go to standard error as a line of JSON. The tables go to standard output as Markdown.
The exit status is 1 if a target was missed or could not be measured.
"""

import argparse
import json
import os
import sys
from itertools import product
from pathlib import Path

from processes import isolate
from report import Runs, print_table, rounded
from sandbox import Installation, sandbox
from scenarios import headless, neovim, terminal
from scenarios.group import Group
from wire_formats import Json

GROUPS = [neovim.GROUP, headless.GROUP, terminal.GROUP]
NAMES = {
    "groups": {group.name for group in GROUPS},
    "scenarios": {scenario for group in GROUPS for scenario in group.scenarios},
    "programs": {program for group in GROUPS for program in group.programs},
}


def run_once(installation: Installation, group: Group, scenario: str, program: str) -> Json:
    with sandbox(installation) as box:
        try:
            figures = group.scenarios[scenario](box, program) | {"load": os.getloadavg()[0]}
        except TimeoutError as error:
            figures = {"timeout": str(error)}
    line = {"group": group.name, "scenario": scenario, "program": program} | rounded(figures)
    print(json.dumps(line), file=sys.stderr, flush=True)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", type=Path, required=True, help="a release build of Vantage")
    parser.add_argument("--floor", type=Path, required=True, help="the program built from floor.rs")
    parser.add_argument("--peers", type=Path, required=True, help="the folder with the plugins and node_modules")
    parser.add_argument("--runs", type=int, default=3, help="each figure is the median of this many runs")
    parser.add_argument("--only", default="", help="names of groups, scenarios and programs, with spaces between them")
    options = parser.parse_args()

    words = set(options.only.split())
    if unknown := words.difference(*NAMES.values()):
        known = "".join(f"\n  {kind}: {' '.join(sorted(names))}" for kind, names in NAMES.items())
        parser.error(f"unknown name: {' '.join(sorted(unknown))}. The names are:{known}")
    # Where the user named none of a kind, all of that kind run.
    chosen = {kind: names & words or names for kind, names in NAMES.items()}
    plan = [
        (group, scenario, program)
        for group in GROUPS
        for scenario in group.scenarios
        for program in group.programs
        if group.name in chosen["groups"] and scenario in chosen["scenarios"] and program in chosen["programs"]
    ]
    if not plan or options.runs < 1:
        parser.error("these options leave nothing to run")

    isolate()
    installation = Installation(options.binary.resolve(), options.floor.resolve(), options.peers.resolve())
    met = []
    for group in GROUPS:
        runs: Runs = {(scenario, program): [] for planned_group, scenario, program in plan if planned_group is group}
        # The programs take turns, so that a change in the machine's speed affects them alike.
        for scenario, _, program in product(group.scenarios, range(options.runs), group.programs):
            if (scenario, program) in runs:
                runs[scenario, program].append(run_once(installation, group, scenario, program))
        if runs:
            met += print_table(group, runs)
    print(f"{sum(met)} of {len(met)} targets met.")
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
