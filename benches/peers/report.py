"""Compares a group's figures with targets.toml, and prints them as a Markdown table."""

import statistics
import tomllib
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from scenarios.group import FLOOR, Group
from wire_formats import Json

# The figures of each run, by scenario and program.
Runs = dict[tuple[str, str], list[Json]]

# Vantage misses a scenario's targets if one of these checks fails in any run.
CHECKS = ("exact", "highlighted", "following", "results_ok")


@dataclass
class Row:
    """An entry of targets.toml."""

    label: str
    scenario: str
    figures: list[str]
    target: str = ""
    has_floor: bool = True


def rounded(figures: Json) -> Json:
    return {name: round(value, 2) if isinstance(value, float) else value for name, value in figures.items()}


def median(row: Row, runs: list[Json]) -> float | None:
    """Returns the row's figure for one program, or None if no run gave that figure."""
    finished = [run for run in runs if row.figures[0] in run]
    if not finished:
        return None
    return sum(round(statistics.median(run[name] for run in finished), 2) for name in row.figures)


def failed_checks(runs: list[Json]) -> list[str]:
    return [check for check in CHECKS if any(run.get(check) is False for run in runs)]


def format_figure(value: float | None) -> str:
    if value is None:
        return ""
    decimals = 0 if value >= 100 else 1 if value >= 10 else 2
    return f"{value:,.{decimals}f}"


def ratio_to_best_peer(group: Group, figures: dict[str, float | None], programs: list[str]) -> float | None:
    """Returns the worst figure of `programs` divided by the best peer's figure."""
    own = [figure for program in programs if (figure := figures[program]) is not None]
    peers = [figure for program in group.peers if (figure := figures[program])]
    return max(own) / min(peers) if peers and len(own) == len(programs) else None


def format_floor(group: Group, figures: dict[str, float | None]) -> str:
    text = format_figure(figures[FLOOR])
    ratio = ratio_to_best_peer(group, figures, [FLOOR])
    return text if ratio is None else f"{text} ({ratio:.{2 if ratio >= 0.1 else 3}f})"


def verdict(row: Row, ratio: float | None, vantage_runs: list[Json]) -> str:
    if not row.target:
        return ""
    if ratio is None:
        return "not measured"
    return "met" if ratio <= Fraction(row.target) and not failed_checks(vantage_runs) else "missed"


def print_cells(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |")


def print_problems(runs: Runs) -> None:
    for (scenario, program), results in runs.items():
        if timeouts := sum("timeout" in run for run in results):
            print(f"In `{scenario}`, {program} timed out in {timeouts} of {len(results)} runs.\n")
        for check in failed_checks(results):
            print(f"In `{scenario}`, {program} failed the check `{check}`.\n")


def print_table(group: Group, runs: Runs) -> list[bool]:
    """Prints the rows of the scenarios that ran. Returns whether each of their targets was met."""
    entries = tomllib.loads(Path(__file__).with_name("targets.toml").read_text())[group.name]
    scenarios = {scenario for scenario, _ in runs}
    assistants = group.vantage + group.peers
    header = [group.title, *assistants, "Floor", "Ratio", "Target", "Result"]
    print_cells(*header)
    print("|---" * len(header) + "|")
    met = []
    for row in (Row(**entry) for entry in entries if entry["scenario"] in scenarios):
        results = {program: runs.get((row.scenario, program), []) for program in group.programs}
        figures = {program: median(row, results[program]) for program in group.programs}
        ratio = ratio_to_best_peer(group, figures, group.vantage)
        result = verdict(row, ratio, [run for program in group.vantage for run in results[program]])
        ratio_text = "" if ratio is None else f"{ratio:.3f}"
        cells = [format_figure(figures[program]) for program in assistants]
        floor_text = format_floor(group, figures) if row.has_floor else ""
        print_cells(row.label, *cells, floor_text, ratio_text, row.target, result)
        if row.target:
            met.append(result == "met")
    print(flush=True)
    print_problems(runs)
    return met
