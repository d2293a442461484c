-- name: points
with ended as (
    select started_at, iterations, if(unpriced_calls = 0, cost_usd::double, null) as cost,
        if(pending or status = 'unverified', null, (status = 'accepted')::int) as accepted, claimed,
        ntile($points) over (order by started_at) as point
    from internal.run_states
    where loop = $loop and status <> 'running'
        and ($since is null or ended_at >= $since) and ($until is null or ended_at < $until)
)
select max(started_at) as started_at, avg(accepted) as acceptance, count(accepted) as acceptance_runs,
    avg(cost) as cost, count(cost) as cost_runs,
    avg(nullif(iterations, 0)) as iterations, count(nullif(iterations, 0)) as iterations_runs,
    avg(1 - accepted) filter (claimed) as false_claims, count(accepted) filter (claimed) as false_claims_runs
from ended group by point order by point;

-- name: count
select count(*) from internal.run_facts
where loop = $loop and ($since is null or last_span_at >= $since) and ($until is null or last_span_at < $until);

-- name: baselines
select measure, baseline from internal.drift_tracks where loop = $loop;

-- name: changes
select measure, kind, began_at, decided_at, run_id, baseline, level, alert_id
from internal.drift_changes where loop = $loop order by decided_at;
