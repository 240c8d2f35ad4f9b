#!/usr/bin/env python3
"""Scores `vantage search` and plain BM25 on queries whose answers are known.

Each line of a CASES file is a JSON object:

    {"repository": "/a/clone", "commit": "the commit before the fix", "query": "the report", "files": ["src/fixed.py"]}

A CASES argument may also be a repository. Its latest commits that fix one source file then give the cases.

Each query is searched in a scratch copy of its commit, by a daemon with a scratch home. A case is scored by the rank of
the first of its files. BM25 splits identifiers into words, and sees only the files with that file's extension.
"""

import argparse
import json
import math
import os
import re
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

RANKS = 10
K1 = 1.2
B = 0.75
WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
SOURCE = re.compile(r"\.(c|cc|cpp|go|h|java|js|lua|py|rb|rs|sh|ts|tsx)$")
TEST = re.compile(r"(^|[/_.])(tests?|specs?)[/_.]|Tests?\.")


@dataclass
class Case:
    repository: str
    commit: str
    query: str
    files: list[str]


def git(repository: str | Path, *arguments: str) -> str:
    return subprocess.check_output(["git", "-C", repository, *arguments]).decode(errors="replace")


def cases_in_file(path: Path) -> list[Case]:
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8-sig").split("\n") if line.strip()]
    return [Case(row["repository"], row["commit"], row["query"], row["files"]) for row in rows]


def cases_in_history(repository: Path, count: int) -> list[Case]:
    cases = []
    log = git(
        repository,
        "log",
        "--no-merges",
        "-i",
        "--grep=fix",
        f"-n{count * 20}",
        "--name-status",
        "--format=%x00%P%n%B%x00",
    )
    fields = log.split("\0")[1:]
    for header, changes in zip(fields[::2], fields[1::2]):
        parent, _, message = header.partition("\n")
        changed = [line[2:] for line in changes.splitlines() if line.startswith("M\t")]
        files = [path for path in changed if SOURCE.search(path) and not TEST.search(path)]
        if parent and len(files) == 1:
            cases.append(Case(str(repository), parent, message, files))
    return cases[:count]


def count_words(text: str) -> Counter[str]:
    return Counter(map(str.lower, WORD.findall(text)))


class Checkout:
    """A scratch copy of a repository, which can move from commit to commit."""

    def __init__(self, repository: str, folder: Path) -> None:
        self.folder = folder
        self.words_by_blob: dict[str, Counter[str]] = {}
        git(".", "clone", "--quiet", "--shared", "--no-checkout", repository, str(folder))

    def move_to(self, commit: str) -> None:
        git(self.folder, "-c", "core.symlinks=false", "checkout", "--quiet", "--force", "--detach", commit)

    def bm25(self, query: str, extension: str) -> list[str]:
        files = {}
        for entry in git(self.folder, "ls-tree", "-rz", "HEAD").split("\0")[:-1]:
            facts, path = entry.split("\t", 1)
            _, kind, blob = facts.split()
            if kind == "blob" and path.endswith(extension):
                if blob not in self.words_by_blob:
                    self.words_by_blob[blob] = count_words((self.folder / path).read_text(errors="replace"))
                files[path] = self.words_by_blob[blob]
        lengths = {path: words.total() for path, words in files.items()}
        average = sum(lengths.values()) / len(files)
        scores: Counter[str] = Counter()
        for word, repeats in count_words(query).items():
            counts = {path: words[word] for path, words in files.items() if word in words}
            rarity = math.log((len(files) + 1) / (len(counts) + 0.5))
            for path, count in counts.items():
                scores[path] += repeats * rarity * count / (count + K1 * (1 - B + B * lengths[path] / average))
        return [path for path, _ in scores.most_common(RANKS)]


class Vantage:
    def __init__(self, binary: Path, home: Path) -> None:
        self.binary = binary
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "VANTAGE_HOME": str(home / "state")}
        home.mkdir()

    def search(self, query: str, folder: Path) -> list[str]:
        command = [self.binary, "search", "--json", f"--limit={RANKS}", "-"]
        printed = subprocess.check_output(command, input=query.encode(), cwd=folder, env=self.env)
        return list(dict.fromkeys(json.loads(line)["path"] for line in printed.splitlines()))

    def stop(self) -> None:
        subprocess.run([self.binary, "stop"], env=self.env, capture_output=True, check=False)


def rank_of(case: Case, paths: list[str]) -> float:
    return next((rank for rank, path in enumerate(paths, 1) if path in case.files), math.inf)


def measure(cases: list[Case], binary: Path) -> list[tuple[float, float]]:
    """Returns Vantage's rank and BM25's for each case."""
    ranks = []
    with tempfile.TemporaryDirectory() as scratch:
        vantage = Vantage(binary, Path(scratch, "home"))
        checkouts: dict[str, Checkout] = {}
        try:
            for case in cases:
                if case.repository not in checkouts:
                    checkouts[case.repository] = Checkout(case.repository, Path(scratch, str(len(checkouts))))
                checkout = checkouts[case.repository]
                checkout.move_to(case.commit)
                if not any((checkout.folder / path).exists() for path in case.files):
                    print(f"Skipped, since {case.commit} has none of {case.files}")
                    continue
                found = vantage.search(case.query, checkout.folder)
                plain = checkout.bm25(case.query, Path(case.files[0]).suffix)
                ranks.append((rank_of(case, found), rank_of(case, plain)))
        finally:
            vantage.stop()
    return ranks


def print_row(name: str, ranks: list[tuple[float, float]]) -> None:
    cells = []
    for column in zip(*ranks):
        cells += [f"{sum(rank <= cut for rank in column) / len(column):.0%}" for cut in (1, 5)]
        cells.append(f"{sum(1 / math.log2(rank + 1) for rank in column) / len(column):.2f}")
    print(f"| {name} | {len(ranks)} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", metavar="CASES", nargs="+", type=Path)
    parser.add_argument("--binary", type=Path, default=Path("target/release/vantage"))
    parser.add_argument("--commits", type=int, default=100, help="the most cases to take from a repository's history")
    options = parser.parse_args()

    print("| Cases | Count | First | First five | NDCG@10 | BM25 first | BM25 first five | BM25 NDCG@10 |")
    print("|---|---|---|---|---|---|---|---|")
    all_ranks = []
    for path in options.cases:
        cases = cases_in_history(path.resolve(), options.commits) if path.is_dir() else cases_in_file(path)
        ranks = measure(cases, options.binary.resolve())
        print_row(path.resolve().stem, ranks)
        all_ranks += ranks
    print_row("all", all_ranks)


if __name__ == "__main__":
    main()
