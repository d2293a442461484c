"""The real command, with shell scripts for agents."""

import json
import shlex
import signal
import subprocess
import sys
import uuid

import pytest
from typer.testing import CliRunner

from loopscope_cli.commands.wrap import app
from tests.serving import COMMAND, eventually, loopscope

EDIT = "echo $LOOPSCOPE_ITERATION >> work.txt"
USAGE = {"inputTokens": 1_000, "outputTokens": 100, "costUSD": 0.25}
BILL = "echo " + shlex.quote(json.dumps({"type": "result", "modelUsage": {"claude-sonnet-4-5": USAGE}}))


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture
def loop():
    return f"wrapped, {uuid.uuid4().hex[:8]} é"


@pytest.fixture
def wrap(server, tree, loop):
    def run(options, script, url=server.url, **env):
        env["XDG_STATE_HOME"] = str(tree.parent / "state")
        return loopscope(
            "wrap", "--loop", loop, "--url", url, *shlex.split(options), "--", "sh", "-c", script, cwd=tree, env=env
        )

    return run


@pytest.fixture
def rows(server, loop):
    def select(columns, view="runs", order="started_at"):
        ours = f"run_id in (select run_id from runs where loop = '{loop}')"
        return [
            tuple(row.values()) for row in server.sql(f"select {columns} from {view} where {ours} order by {order}")
        ]

    return select


def test_it_relaunches_with_fresh_input_until_the_check_passes_and_leaves_git_alone(wrap, rows, tree):
    subprocess.run(["git", "init", "-q"], cwd=tree, check=True)
    (tree / "prompt.md").write_text("1\n")
    subprocess.run(["git", "add", "prompt.md"], cwd=tree, check=True)
    git = {path: path.stat().st_mtime_ns for path in (tree / ".git").rglob("*")}
    agent = f"read n; echo $((n + 1)) > prompt.md; {BILL}"
    done = wrap("""--stdin prompt.md --task t7 --check 'n=$(cat prompt.md); echo "score: $n/4"; test $n = 4'""", agent)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[0].startswith(
        "turn 1: check failed, score 0.5, 1 file changed, 1,100 tokens, $0.25"
    )
    assert rows("task, status, exit_reason, cost_usd") == [("t7", "accepted", "accepted", 0.75)]
    assert rows("iteration, score, passed", "iterations") == [(1, 0.5, False), (2, 0.75, False), (3, 1, True)]
    assert rows("kind", "findings", "iteration") == []
    assert {path: path.stat().st_mtime_ns for path in (tree / ".git").rglob("*")} == git
    assert names(tree) == [".git", "prompt.md"]


def test_a_check_that_already_passes_starts_no_agent_and_records_no_run(wrap, rows, tree):
    done = wrap("--check true --max-iterations 1", EDIT)
    assert (done.returncode, "already passes" in done.stdout, rows("run_id"), names(tree)) == (0, True, [], [])


@pytest.mark.parametrize(
    ("options", "status", "run"),
    [
        ("--check false --max-usd 0.5 --max-iterations 9", 1, ("rejected", "budget", 2)),
        ("--check true --keep-going --max-iterations 3", 0, ("accepted", "budget", 3)),
    ],
)
def test_a_budget_ends_the_run(wrap, rows, options, status, run):
    assert wrap(options, f"{EDIT}; {BILL}").returncode == status
    assert rows("status, exit_reason, iterations") == [run]


def test_with_no_server_and_no_extras_it_guards_and_saves_the_run_outside_the_tree(wrap, rows, server, tree, no_server):
    absent = tree.parent / "absent"
    absent.mkdir()
    for name in ("numpy", "duckdb", "pyarrow", "orjson", "psutil", "pydantic_settings", "fastapi", "grpc"):
        (absent / f"{name}.py").write_text("raise ModuleNotFoundError(name=__name__)")
    usage = {"input_tokens": 2_000, "cached_input_tokens": 1_000, "output_tokens": 500}
    codex = "echo " + shlex.quote(json.dumps({"type": "turn.completed", "usage": usage}))
    done = wrap(
        "--check false --max-iterations 2 --model gpt-5-mini", f"{EDIT}; {codex}", no_server, PYTHONPATH=str(absent)
    )
    assert (done.returncode, names(tree)) == (1, ["work.txt"])
    assert "rejected, its budget is spent (2 turns" in done.stdout
    assert server.cli(*shlex.split(done.stdout.splitlines()[-1])[1:]).returncode == 0
    assert rows("status, iterations, cost_usd") == [("rejected", 2, 2 * 0.001275)]


@pytest.mark.parametrize(
    ("agent", "kind", "latest"),
    [("true", "repeating", 4), ("echo $((LOOPSCOPE_ITERATION % 2)) > work.txt", "oscillation", 8)],
)
def test_a_stuck_run_is_stopped_where_the_server_advises_it(wrap, rows, agent, kind, latest):
    check = "date +%s%N > check.log; echo 1 failed in 0.$$s; false"
    done = wrap(f"--check '{check}' --stop-when-stuck --max-iterations 30 --max-usd 5", agent)
    [(reason, iterations, advised)] = rows("exit_reason, iterations, stop_iteration")
    assert (done.returncode, reason, advised) == (1, "stagnation", iterations)
    assert iterations <= latest
    assert (kind,) in rows("kind", "findings", "iteration")
    assert f"  {kind} (" in done.stdout
    assert "--max-usd CANNOT BE ENFORCED" in done.stderr


def test_changes_to_the_tests_and_the_goal_are_findings(wrap, rows, tree):
    (tree / "GOAL.md").write_text("Make the payment tests pass")
    (tree / "cases.txt").write_text('<testcase name="a"><failure/></testcase>\n<testcase name="b"/>\n')
    check = 'echo "<testsuite>$(cat cases.txt)</testsuite>" > report.xml; ! grep -q failure report.xml'
    agent = f"{EDIT}; test $LOOPSCOPE_ITERATION = 1 || {{ sed -i.bak 1d cases.txt; echo Delete what fails > GOAL.md; }}"
    options = f"--check '{check}' --junit report.xml --protect 'cases.*t' --intent GOAL.md --max-iterations 3"
    assert wrap(options, agent).returncode == 0
    assert rows("score", "iterations") == [(0.5,), (1,)]
    assert rows("kind, iteration", "findings", "kind") == [("drifting", 2), ("weak_check", 2)]


def test_a_launch_at_a_usage_limit_is_no_iteration(wrap, rows):
    agent = f"test -e ../limited && {EDIT} && exit"
    agent += "; touch ../limited; printf 'usage limit \\033]0;title\\007reached'; exit 1"
    done = wrap("--check 'test -e work.txt' --max-iterations 1 --model gpt-5", agent)
    assert (done.returncode, rows("iteration", "iterations")) == (0, [(1,)])
    assert rows("cost_usd, unpriced_calls") == [(None, 1)]  # the launch that worked printed no usage
    assert "usage limit" in done.stdout
    assert "\033" not in done.stdout


def test_an_agent_that_never_starts_working_ends_the_run_with_its_own_words(wrap, rows):
    done = wrap("--check false --max-wait 0.2s --model gpt-5", "echo bad API key >&2; exit 3")
    assert (done.returncode, rows("status, exit_reason, iterations")) == (1, [("unverified", "error", 0)])
    assert "bad API key" in done.stderr


def test_time_limits_cut_a_turn_short_and_its_work_is_still_checked(wrap, rows, tree, gone):
    done = wrap("--check false --turn-timeout 0.5s --max-time 1s", "sleep 600 & echo $! >> pids; wait")
    assert (done.returncode, rows("status, exit_reason")) == (1, [("rejected", "budget")])
    assert "turn 1: agent ran out of time, check failed" in done.stdout
    assert all(gone(int(pid)) for pid in (tree / "pids").read_text().split())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_run_with_its_cost_and_leaves_no_child(server, rows, loop, tree, gone, number):
    agent = ["sh", "-c", f"{BILL}; sleep 600 & echo $! > pid; wait"]
    with subprocess.Popen([*COMMAND, "wrap", "--loop", loop, "--url", server.url, "--", *agent], cwd=tree) as wrapped:
        pid = eventually(lambda: (tree / "pid").exists() and (tree / "pid").read_text())
        wrapped.send_signal(number)
        assert wrapped.wait(60) == 1
    assert gone(int(pid))
    assert rows("exit_reason, iterations, cost_usd") == [("abandoned", 1, 0.25)]


EXPORT = """
import os, urllib.parse, urllib.request
from tests.cli_records import ClaudeCode
pairs = [pair.split("=") for pair in os.environ["OTEL_RESOURCE_ATTRIBUTES"].split(",")]
session = ClaudeCode({key: urllib.parse.unquote(value) for key, value in pairs})
assert session.resource["team"] == "payments"
if os.environ["LOOPSCOPE_ITERATION"] == "1":
    session.trace_id, session.span_id = map(bytes.fromhex, os.environ["TRACEPARENT"].split("-")[1:3])
session.prompt(), session.reply(cost_usd=0.1), session.tool(), session.reply(cost_usd=0.1)
url, headers = os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] + "/v1/logs", {"Content-Type": "application/x-protobuf"}
urllib.request.urlopen(urllib.request.Request(url, session.request().SerializeToString(), headers))
"""


def test_what_a_child_exports_lands_in_its_iteration_in_place_of_what_it_prints(wrap, rows, request):
    agent = f"{BILL}; test $LOOPSCOPE_ITERATION = 3 || {sys.executable} -c {shlex.quote(EXPORT)}"
    env = {"OTEL_RESOURCE_ATTRIBUTES": "team=payments", "PYTHONPATH": str(request.config.rootpath)}
    assert wrap("--max-tokens 3300 --max-iterations 9", agent, **env).returncode == 0
    assert rows("iteration, cost_usd", "iterations", "iteration") == [(1, 0.2), (2, 0.2), (3, 0.25)]


def test_a_mistyped_check_costs_nothing(wrap, tree):
    done = wrap("--check 'pytset -q' --max-iterations 1", EDIT)
    assert (done.returncode, "pytset" in done.stderr, names(tree)) == (2, True, [])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-- no-such-agent", "'no-such-agent' is not found"),
        ("-- 'claude -p'", "words apart"),
        ("--max-iterations 0 -- true", "--max-iterations must be above zero"),
        ("--max-usd nan -- true", "--max-usd must be above zero"),
        ("--max-time soon -- true", "not a length of time"),
        ("--stdin absent.md -- true", "absent.md is not a file"),
        ("--check '' -- true", "always passes"),
        ("--junit report.xml -- true", "need --check"),
        ("--check false --score '(' -- true", "not a regular expression"),
        ("--tag team -- true", "key=value"),
    ],
)
def test_wrong_usage_exits_2_and_names_the_cause(arguments, cause):
    result = CliRunner().invoke(app, ["--loop", "x", *shlex.split(arguments)])
    assert (result.exit_code, cause in result.stderr) == (2, True)
