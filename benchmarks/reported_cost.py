"""Loopscope's model cost against the cost that each run's own harness reported.

Usage: python -m benchmarks.reported_cost RUN_LOG...

It imports the logs into a scratch database, and compares the runs that have a `reported_cost_usd`.
"""

import gzip
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

OURS = "select run_id, sum(cost_usd), sum(cache_read_tokens) from calls where kind = 'model' group by 1"

# Some SWE-bench runs billed Gemini 3 Pro's cached tokens at $0.125 a million, not $0.20, and left out its reasoning, at
# $12. If that is all there is to a gap, what remains after the cache is a whole number of output tokens.
CACHE_SHORTFALL_USD, OUTPUT_TOKEN_USD = 0.075e-6, 12e-6


def loopscope(*arguments: str) -> str:
    command = [sys.executable, "-m", "loopscope_cli", *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def reported_runs(logs: list[str]) -> dict[str, dict[str, float]]:
    loops: dict[str, dict[str, float]] = defaultdict(dict)
    for log in logs:
        with (gzip.open if log.endswith(".gz") else open)(log, "rt", encoding="utf-8") as lines:
            for run in map(json.loads, lines):
                if "reported_cost_usd" in run:
                    loops[run["loop"]][run["id"]] = run["reported_cost_usd"]
    return loops


def explain(gap_usd: float, cached_tokens: int) -> str:
    cache_usd = cached_tokens * CACHE_SHORTFALL_USD
    tokens = (gap_usd - cache_usd) / OUTPUT_TOKEN_USD
    if tokens < 0 or abs(tokens - round(tokens)) > 0.001:
        return "NOT EXPLAINED"
    return f"${cache_usd:.6f} of cache billed too low, and {tokens:,.0f} output tokens left out"


def main(logs: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        db = str(Path(folder) / "runs.duckdb")
        loopscope("import", *logs, "--db", db)
        ours = {run: rest for run, *rest in json.loads(loopscope("sql", OURS, "--format", "json", "--db", db))["rows"]}
    for loop, reported in sorted(reported_runs(logs).items()):
        priced = {run: usd for run, usd in reported.items() if ours.get(run, [None])[0] is not None}
        theirs, total = sum(priced.values()), sum(ours[run][0] for run in priced)
        gap = f"{total / theirs - 1:+.2%}" if theirs else "none"
        print(f"{loop}: {len(priced)} of {len(reported)} runs priced; ${total:.4f} against ${theirs:.4f}; gap {gap}")
        for run, usd in priced.items():
            cost, cached = ours[run]
            if abs(cost - usd) > 0.01 * usd:
                print(f"  {run}: ${cost:.6f} against ${usd:.6f}; {explain(cost - usd, cached)}")


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
