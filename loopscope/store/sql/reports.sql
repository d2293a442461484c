-- name: loops
select loop, count(*) filter (ended_at is null), count(*) filter (pending)
from internal.selected_runs($selection) group by loop;

-- name: known_loops
select distinct loop from internal.run_facts order by loop;

-- name: tag_keys
select distinct unnest(json_keys(tags)) as key
from (select distinct tags from internal.counted_runs($selection)) order by key;

-- name: waiting
select count(*) filter (kind = 'verdict'), count(*) filter (kind = 'cost') from waiting;

-- name: totals
-- The columns after `key` are the fields of loopscope.analysis.totals.Totals. Only the $most dearest groups of a loop.
with keyed as (
    select *, status = 'accepted' as won, exit_reason = 'escalated' or escalation is not null as handed_over,
        internal.split_value($kind, $key, version, model, tags, ended_at) as key
    from internal.counted_runs($selection)
)
select loop, key, count(*) over (partition by loop) as groups,
    count(*) as runs,
    count(*) filter (won) as accepted,
    count(*) filter (status = 'rejected') as rejected,
    count(*) filter (status = 'unverified' and exit_reason in ('budget', 'stagnation', 'abandoned')) as unverified_cut_short,
    count(*) filter (overturned) as overturned,
    count(*) filter (handed_over) as escalated,
    count(*) filter (handed_over and won) as escalated_accepted,
    count(*) filter (stop_iteration is not null) as advised_to_stop,
    count(*) filter (success_iteration > stop_iteration) as accepted_after_stop,
    sum(iterations)::bigint as iterations,
    sum(kept_iterations)::bigint as kept_iterations,
    sum(input_tokens)::bigint as input_tokens,
    sum(output_tokens)::bigint as output_tokens,
    sum(cache_read_tokens)::bigint as cache_read_tokens,
    sum(model_calls)::bigint as model_calls,
    sum(unpriced_calls)::bigint as unpriced_calls,
    sum(unpriced_tokens)::bigint as unpriced_tokens,
    round(sum(unpriced_minutes), 6) as unpriced_minutes,
    bool_or(priced_costs > 0 or cost_usd > 0) as any_priced,
    coalesce(sum(cost_usd), 0) as usd,
    coalesce(sum(cost_usd) filter (won), 0) as accepted_usd,
    coalesce(sum(cost_usd) filter (status = 'rejected'), 0) as rejected_usd,
    coalesce(sum(cost_usd) filter (handed_over), 0) as escalated_usd,
    sum(unbilled_usd) as unbilled_usd,
    internal.usd(sum(token_picos)) as token_usd,
    internal.usd(sum(after_stop_picos)) as after_stop_usd,
    {
        model: sum(model_usd), tool: sum(tool_usd), verification: sum(verification_usd),
        infrastructure: sum(infrastructure_usd), human: sum(human_usd), rework: sum(rework_usd), risk: sum(risk_usd)
    } as usd_by_category,
    list({usd: coalesce(cost_usd, 0)::double, tokens: (input_tokens + output_tokens)::double, accepted: won}) as each
from keyed group by loop, key
qualify row_number() over (partition by loop order by usd desc, runs desc, key) <= $most;

-- name: endings
select loop, iterations, coalesce(success_iteration, 0) as success_iteration, status,
    exit_reason in ('budget', 'stagnation', 'abandoned') as cut_short, count(*) as runs
from internal.counted_runs($selection) group by all;

-- name: latest
-- What tells today's cap on turns: the latest run's own budget, and the lengths at which budgets lately ended runs.
select loop, arg_max_null(budget_iterations, (ended_at, run_id)),
    arg_max(iterations, (ended_at, run_id), 20) filter (exit_reason = 'budget')
from internal.counted_runs($selection) group by loop;

-- name: turns
select r.loop, i.iteration, count(*) as runs, sum(i.input_tokens + i.output_tokens)::bigint as tokens,
    internal.usd(coalesce(sum(i.picos), 0)) as usd, count(i.context_tokens) as contexts,
    coalesce(sum(i.context_tokens), 0)::bigint as context_tokens, sum(i.input_tokens)::bigint as input_tokens,
    sum(i.cache_read_tokens)::bigint as cache_read_tokens
from internal.iteration_facts i join internal.counted_runs($selection) r using (run_id)
group by all order by r.loop, i.iteration;

-- name: late_rework
select r.loop, r.iterations, sum(c.usd)
from costs c join internal.counted_runs($selection) r using (run_id)
where c.category = 'rework' and c.iteration is null and c.usd is not null group by all;

-- name: rework_elsewhere
select r.loop, sum(redo.rework_usd)
from internal.run_states redo join internal.counted_runs($selection) r on r.run_id = redo.redoes
where redo.redoes is not null and redo.loop <> r.loop group by all;

-- name: any_redoing
select exists (select 1 from internal.run_facts where redoes is not null);

-- name: tasks
-- A run that names no task is a task of its own.
select loop, count(*), count(*) filter (won) from (
    select loop, bool_or(status = 'accepted') as won from internal.counted_runs($selection)
    group by loop, task is null, coalesce(task, run_id)
) group by loop;

-- name: days_spanned
select coalesce(epoch(max(ended_at)) - epoch(min(ended_at)), 0) / 86400 from internal.counted_runs($selection);

-- name: values
select internal.split_value($kind, $key, version, model, tags, ended_at) as key
from internal.counted_runs($selection) where key is not null group by key order by min(started_at), key;
