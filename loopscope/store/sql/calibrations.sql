-- name: latest
select id, loop, runs, snapshot from internal.calibrations where loop = $loop order by id desc limit 1;

-- name: by_id
select id, loop, runs, snapshot from internal.calibrations where id = $id;

-- name: last_id
select coalesce(max(id), 0) from internal.calibrations;

-- name: history
-- A run that was stopped is censored, with a verdict or without. Left out, it would make long runs look rarer.
with runs as (
    select *, (status in ('accepted', 'rejected') or exit_reason = 'stagnation') and not pending as counts
    from internal.run_states where loop = $loop
)
select count(ended_at), count(*) filter (counts),
    arg_max((trail, status = 'accepted', exit_reason, success_iteration), (started_at, run_key), $most) filter (counts)
from runs;

-- name: save
insert into internal.calibrations select id, loop, now(), runs, calibration from made;
