"""Collectors that are down, slow or refusing."""

import asyncio
import os
import stat
import time

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

import loopscope_sdk as ls
from loopscope_sdk import session
from loopscope_sdk.delivery.backlog import Backlog
from loopscope_sdk.delivery.spool import Spool
from tests.sdk.collector import Collector, spans_in
from tests.serving import eventually


def attempt(task="t", turns=1):
    with ls.run("fix", task=task, budget=ls.Budget(iterations=turns)) as run:
        for turn in run:
            turn.model(model="gpt-5-mini", input_tokens=1000, output_tokens=0)
    return run


@pytest.fixture
def spooled(tmp_path):
    return lambda: sorted((tmp_path / "spool").glob("*/*"))


def test_spans_go_out_by_themselves_and_leave_no_file(collector, tmp_path, warned):
    ls.init(collector.url)
    attempt()
    eventually(lambda: len(collector.spans) == 3)
    assert (ls.flush(60), list(tmp_path.iterdir()), warned()) == (True, [], [])


def test_a_burst_loses_nothing(collector):
    ls.init(collector.url)
    attempt(turns=1100)
    assert ls.flush(120)
    assert len(collector.attributes("iteration")) == 1100


def test_an_outage_loses_nothing_and_gives_one_warning(closed_collector, spooled, warned):
    ls.init(closed_collector.url, token="the-token")
    for task in "abc":
        attempt(task)
        assert not ls.flush(0.05)
    eventually(warned)
    files = spooled()
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
    assert stat.S_IMODE(files[0].parent.stat().st_mode) == 0o700
    assert not any(b"the-token" in path.read_bytes() or "the-token" in str(path) for path in files)
    closed_collector.open()
    assert ls.flush(60)
    assert (closed_collector.tasks(), spooled()) == (["a", "b", "c"], [])
    [warning] = warned()
    assert closed_collector.url in warning


def test_what_an_earlier_process_left_goes_to_its_own_collector_only(closed_collector):
    other = Collector().open()
    ls.init(closed_collector.url)
    attempt("left")
    ls.init(other.url)
    attempt("new")
    assert ls.flush(60)
    ls.init(closed_collector.open().url)
    assert ls.flush(60)
    other.close()
    assert (closed_collector.tasks(), other.tasks()) == (["left"], ["new"])


@pytest.mark.parametrize("setting", ["off", "{}/a-file/spool"])
def test_with_no_disk_spans_wait_in_memory(monkeypatch, tmp_path, closed_collector, warned, setting):
    (tmp_path / "a-file").touch()
    monkeypatch.setenv("LOOPSCOPE_SPOOL", setting.format(tmp_path))
    ls.init(closed_collector.url)
    attempt()
    assert "in memory" in eventually(warned)[0]
    closed_collector.open()
    assert (ls.flush(60), closed_collector.tasks()) == (True, ["t"])


def test_a_collector_that_hangs_holds_up_no_turn(collector, spooled):
    collector.answering.clear()
    ls.init(collector.url)
    attempt("first")
    eventually(lambda: collector.requests)
    attempt("second", turns=50)
    assert not ls.flush(0.01)
    assert len({span.span_id for path in spooled() for span in spans_in(path.read_bytes())}) >= 3 + 101
    collector.answering.set()
    assert (ls.flush(60), collector.tasks(), spooled()) == (True, ["first", "second"], [])


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_is_respected_even_by_a_flush(collector, warned, status):
    times = []

    def answer(body):
        times.append(time.monotonic())
        return (status, {"Retry-After": 1}, b"") if len(times) == 1 else (200, {}, b"")

    collector.answer = answer
    ls.init(collector.url)
    attempt()
    assert (ls.flush(60), collector.tasks(), warned()) == (True, ["t"], [])
    assert times[1] - times[0] >= 1


def test_a_mended_token_delivers_what_the_wrong_one_left(collector, warned):
    collector.answer = lambda body: (
        200 if collector.requests[-1][1]["Authorization"] == "Bearer right" else 401,
        {},
        b"",
    )
    ls.init(collector.url, token="wrong")
    attempt()
    assert "LOOPSCOPE_TOKEN" in eventually(warned)[0]
    ls.init(collector.url, token="right")
    assert (ls.flush(60), collector.tasks()) == (True, ["t"])


def test_a_body_that_is_too_large_is_split(collector):
    collector.answer = lambda body: (413 if len(spans_in(body)) > 4 else 200, {}, b"")
    ls.init(collector.url)
    attempt(turns=10)
    assert (ls.flush(60), len(collector.attributes("iteration"))) == (True, 10)


PARTIAL = ExportTraceServiceResponse(partial_success={"rejected_spans": 1, "error_message": "a bad clock"})


@pytest.mark.parametrize(
    ("answer", "said"), [((400, {}, b""), "HTTP 400"), ((200, {}, PARTIAL.SerializeToString()), "a bad clock")]
)
def test_what_is_refused_for_good_is_told_and_not_sent_again(collector, warned, spooled, answer, said):
    collector.answer = lambda body: answer
    ls.init(collector.url)
    with ls.run("fix"):
        pass
    assert (ls.flush(60), ls.flush(60), len(collector.requests), spooled()) == (False, True, 1, [])
    assert said in warned()[0]


def test_flush_on_end_delivers_before_the_block_is_left(monkeypatch, collector):
    async def agent():
        async with ls.run("fix", task="async"):
            pass

    monkeypatch.setattr(session, "_WAIT_SECONDS", 60)
    ls.init(collector.url, flush_on_end=True)
    attempt("sync")
    assert collector.tasks() == ["sync"]
    asyncio.run(agent())
    assert collector.tasks() == ["async", "sync"]


def test_a_long_turn_shows_signs_of_life(collector):
    ls.init(collector.url)
    session.current.first_heartbeat_seconds = session.current.heartbeat_seconds = 0
    with ls.run("fix", id="slow", task="t") as run, run.turn():
        eventually(lambda: len(collector.attributes("heartbeat")) >= 2)
    beat = collector.attributes("heartbeat")[0]
    assert (beat["loopscope.run.id"], beat["loopscope.loop"], beat["loopscope.task"]) == ("slow", "fix", "t")
    assert not session.open_runs


def test_a_damaged_file_costs_no_other(closed_collector, spooled, warned):
    ls.init(closed_collector.url)
    attempt()
    session.current.close()
    spooled()[0].with_name(f"{time.time_ns():020}-0-3.otlp").write_bytes(b"\x0a\xff\xff")
    ls.init(closed_collector.open().url)
    assert (ls.flush(60), closed_collector.tasks(), spooled()) == (True, ["t"], [])
    assert any("damaged" in warning for warning in warned())


def test_the_spool_and_the_memory_are_bounded(tmp_path, warned):
    backlog = Backlog(Spool(tmp_path / "spool" / "key", most_bytes=1_000_000), most_bytes=1_000_000)
    for _ in range(10):
        backlog.add(bytes(400_000))
    assert (sum(path.stat().st_size for path in tmp_path.glob("*/*/*")), backlog.losses) == (800_000, 6)
    assert "dropping" in warned()[0]


def test_old_files_of_every_destination_expire(tmp_path):
    ours, forgotten = Spool(tmp_path / ("a" * 24)), Spool(tmp_path / ("b" * 24))
    fresh, old = ours.write(b"x"), forgotten.write(b"x")
    old.rename(old.with_name(f"{time.time_ns() - 15 * 86_400 * 10**9:020}-0-1.otlp"))
    ours.expire()
    assert list(tmp_path.glob("*/*")) == [fresh]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_folder_that_others_can_reach_is_not_used(tmp_path):
    spool = Spool(tmp_path / "key")
    spool.write(b"x")
    spool.folder.chmod(0o777)
    assert (spool.write(b"y"), spool.waiting()) == (None, [])
