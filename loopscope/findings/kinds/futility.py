"""Try after try that changes nothing and scores what an earlier try scored."""

from loopscope.findings.kinds.rule import Rule, Signal, quoted, words_of
from loopscope.findings.steps import Brief
from loopscope.findings.thresholds import Thresholds
from loopscope.findings.turns import Call, Turn

_ADVICE = "Step back and reread the task: variations on this call are not raising the score."
_FEW_SCORES = 5  # a score with more values than this is noisy, and repeats itself by chance
_SHARED_WORDS = 0.5


class Futility(Rule):
    kind = "plateau"
    _count = 0
    _scores: tuple[float, ...] = ()
    _action = _records = ""
    _words = 0

    def see(self, turn: Turn, brief: Brief, limits: Thresholds) -> Signal | None:
        scores = turn.scores
        moved_on = turn.gained or turn.changed
        if moved_on:
            self._count = 0
        if not turn.scored or not turn.calls or scores.ratchet or len(self._scores) > _FEW_SCORES:
            return None
        known_score = scores.last in self._scores
        if not known_score:
            self._scores += (scores.last,)
        call = turn.calls[-1]
        if not self._another_try(call, turn) or moved_on:
            self._count = max(0, self._count - 1)
            return None
        self._count += known_score
        pressure = self._count / (limits.futile_turns * max(1, scores.pace))
        if pressure < 0.75:
            return None
        evidence = (
            f"{self._count} more tries only repeated earlier scores; the best is still "
            f"{scores.shown(scores.best)}, from iteration {scores.best_iteration}."
        )
        return Signal(evidence, _ADVICE, pressure, quoted(call.use), "futile_turns")

    def _another_try(self, call: Call, turn: Turn) -> bool:
        """Not reading on, polling or working through records: a variation on the last call, or a dead end."""
        use = call.use
        if not (use.args and use.result) or not use.name:
            return False
        words, records = words_of(use.args), use.args.records
        same_call, same_records = call.action == self._action, records == self._records
        shared = (words & self._words).bit_count() / ((words | self._words).bit_count() or 1)
        self._action, self._records, self._words = call.action, records, words
        if same_call or len(turn.calls) > 1:
            return not turn.informed and call.seen_at is not None
        if same_records and shared >= _SHARED_WORDS:
            return True
        return turn.scores.varied and (use.error or (same_records and not turn.informed))
