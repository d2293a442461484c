-- name: latest
select id, loop, runs, snapshot from internal.calibrations where loop = $loop order by id desc limit 1;

-- name: by_id
select id, loop, runs, snapshot from internal.calibrations where id = $id;

-- name: last_id
select coalesce(max(id), 0) from internal.calibrations;

-- name: counts
select count(ended_at), count(*) filter ((status in ('accepted', 'rejected') or exit_reason = 'stagnation') and not pending)
from internal.run_states where loop = $loop;

-- name: history
select trail, status = 'accepted', exit_reason, success_iteration from internal.run_states
-- A run that was stopped is censored, with a verdict or without. Left out, it would make long runs look rarer.
where loop = $loop and (status in ('accepted', 'rejected') or exit_reason = 'stagnation') and not pending
order by started_at desc, run_id limit $most;

-- name: save
insert into internal.calibrations select id, loop, now(), runs, calibration from made;
