import asyncio
import inspect

import pytest

import loopscope_sdk as ls


def test_each_call_is_a_run_with_its_own_task(captured):
    @ls.run("fix", task=lambda issue, turns: issue, budget=ls.Budget(iterations=2))
    def fix(issue, turns):
        """Fixes it."""
        for turn in ls.current_run():
            turn.check(turn.number == turns)
        return issue.upper()

    assert (fix("a", 1), fix("b", turns=5), fix.__doc__) == ("A", "B", "Fixes it.")
    assert [(run.task, run.exit_reason) for run in captured.runs] == [("a", "accepted"), ("b", "budget")]
    assert captured.runs[0].id != captured.runs[1].id


def test_a_coroutine_function_stays_one(captured):
    @ls.run("fix")
    async def fix():
        await asyncio.sleep(0)
        ls.current_run().verdict(True)
        return 7

    assert inspect.iscoroutinefunction(fix)
    assert (asyncio.run(fix()), captured.run.accepted) == (7, True)


def test_a_generator_keeps_its_run_from_its_caller(captured):
    @ls.run("fix")
    def steps():
        for turn in ls.current_run():
            try:
                answer = yield turn.number
            except KeyError:
                answer = False
            assert ls.current_turn() is turn
            turn.check(answer)
        return "done"

    running = steps()
    assert (next(running), ls.current_run(), running.throw(KeyError()), ls.current_run()) == (1, None, 2, None)
    with pytest.raises(StopIteration, match="done"):
        running.send(True)
    assert (captured.run.iterations, captured.run.exit_reason, ls.current_run()) == (2, "accepted", None)


def test_a_generator_that_is_dropped_ends_its_run(captured):
    @ls.run("fix")
    def steps():
        yield from ls.current_run()

    next(steps())
    assert (captured.run.iterations, captured.run.exit_reason) == (1, "ended")


def test_an_async_generator_keeps_its_run_from_its_caller(captured):
    @ls.run("fix", budget=ls.Budget(iterations=3))
    async def steps():
        async for turn in ls.current_run():
            yield turn.number
            assert ls.current_turn() is turn

    async def read():
        whole = [(number, ls.current_run()) async for number in steps()]
        cut = steps()
        await anext(cut)
        await cut.aclose()
        return whole

    assert asyncio.run(read()) == [(1, None), (2, None), (3, None)]
    assert [run.exit_reason for run in captured.runs] == ["budget", "ended"]
