import os
import sys

import psutil
import pytest

from loopscope_cli.wrap import process
from loopscope_cli.wrap.interruption import Interruption
from loopscope_cli.wrap.process import TAIL_BYTES, run_process


def run(script, *, seconds=60, on_stdout=len, interruption=None):
    return run_process(
        ["sh", "-c", script],
        env=os.environ,
        stdin=None,
        seconds=seconds,
        interruption=interruption or Interruption(),
        on_stdout=on_stdout,
        on_stderr=len,
    )


def test_status_and_both_streams_come_back_even_if_binary():
    ended = run(r"printf 'out\377'; printf err >&2; exit 3")
    assert (ended.status, ended.ok, ended.output) == (3, False, "out\ufffd\nerr")


def test_huge_output_is_all_heard_and_only_its_end_is_kept():
    sizes = []
    ended = run("yes | head -c 50000000; echo last", on_stdout=lambda lines: sizes.append(len(lines)))
    assert sum(sizes) == 50_000_005
    assert (len(ended.output), ended.output[-5:]) == (TAIL_BYTES, "last\n")


def test_a_background_job_holding_the_pipes_neither_blocks_nor_survives(gone):
    ended = run("sleep 600 & echo $!")
    assert ended.ok
    assert gone(int(ended.output))


def test_a_daemon_that_left_the_group_does_not_block():
    detach = "import subprocess as s; print(s.Popen(['sleep', '600'], start_new_session=True).pid)"
    ended = run(f'{sys.executable} -c "{detach}"')
    psutil.Process(int(ended.output)).kill()
    assert ended.ok


def test_a_command_past_its_time_is_killed_even_if_it_ignores_sigterm(monkeypatch):
    monkeypatch.setattr(process, "GRACE_SECONDS", 0.1)
    ended = run("trap '' TERM; sleep 600", seconds=0.2)
    assert (ended.timed_out, ended.ok) == (True, False)


@pytest.mark.skipif(sys.platform != "linux", reason="descendants are found through /proc")
def test_an_interruption_ends_descendants_in_other_groups(gone):
    interruption = Interruption()
    shell = "import subprocess as s; p = s.Popen(['sleep', '600'], start_new_session=True); print(p.pid); p.wait()"

    def interrupt(_):
        interruption.signals = 1

    ended = run(f'{sys.executable} -uc "{shell}"', on_stdout=interrupt, interruption=interruption)
    assert not ended.timed_out
    assert gone(int(ended.output.split()[0]))
