-- Tables are private and live in the schema `internal`. The public views are in ../views and are made anew at each start.
-- No table has a key or an index: either would halve the rate of ingest and double the file.
create schema internal;

create table internal.settings (name varchar not null, value varchar not null);

-- The truth ----------------------------------------------------------------------------------------------------------

create table internal.spans (
    batch bigint not null,  -- the commit that stored it; rows are in this order, so a list of batches reads fast
    received_ns bigint not null,
    signal varchar not null,
    imported boolean not null,
    trace_id uuid not null,
    span_id ubigint not null,
    parent_span_id ubigint,
    name varchar not null,
    start_ns bigint not null,
    duration_ns bigint not null,
    error boolean not null,
    attributes varchar not null using compression zstd,
    events varchar using compression zstd,
    resource varchar not null,
    scope varchar not null
);

-- Where each trace's spans are. `trace_key` is a hash of the id, since integers are the quickest to look through.
create table internal.trace_batches (trace_key ubigint not null, batch bigint not null, bytes bigint not null);

create sequence internal.arrivals;

-- Verdicts and costs from outside. `run_id` is null while one that names a loop and a task waits for its run.
create table internal.outside_verdicts (
    arrival bigint not null default nextval('internal.arrivals'),
    received_at timestamptz not null,
    id varchar,
    run_id varchar,
    loop varchar,
    task varchar,
    decided_at timestamptz not null,
    accepted boolean not null,
    source varchar not null,
    reason varchar
);

create table internal.outside_costs (
    arrival bigint not null default nextval('internal.arrivals'),
    received_at timestamptz not null,
    id varchar,
    run_id varchar,
    loop varchar,
    task varchar,
    incurred_at timestamptz not null,
    category varchar not null,
    usd decimal(38, 12),
    minutes double,
    priced_usd decimal(38, 12),  -- `usd`, else the minutes at the loop's rate; null while there is no rate
    source varchar not null,
    reason varchar
);

-- What a loop's history said about stopping, at one time. A run keeps the one that it was first judged by.
create table internal.calibrations (
    id bigint not null,
    loop varchar not null,
    made_at timestamptz not null,
    runs bigint not null,
    snapshot varchar not null
);

create table internal.tombstones (run_id varchar not null, deleted_at timestamptz not null);

-- From the configuration, for the views. The row with a null loop stands for every loop that has none.
create table internal.loop_settings (
    loop varchar,
    abandon_after_us bigint not null,
    verdict_within_us bigint,
    default_verdict boolean,
    human_usd_per_hour double,
    subscription boolean not null
);

-- Derived from the spans ---------------------------------------------------------------------------------------------
-- `pass` numbers the derivation that wrote a row. It only rises, so replacing a recent run looks at recent rows alone.
-- Money is in picodollars.

create table internal.run_traces (
    run_key ubigint not null, trace_key ubigint not null, run_id varchar not null, trace_id uuid not null
);

create table internal.run_facts (
    pass bigint not null,
    first_pass bigint not null,  -- no row of this run in another fact table is older
    run_key ubigint not null,  -- a hash of the id
    run_id varchar not null,
    loop varchar not null,
    task varchar,
    version varchar,
    tags varchar not null,
    intent varchar,
    model varchar,  -- the one that took most of the agent's own tokens
    service varchar,
    origin varchar not null,  -- sdk, wrap, import, attributes, inferred
    redoes varchar,
    started_at timestamptz not null,
    last_span_at timestamptz not null,
    ended_at timestamptz,
    received_at timestamptz not null,  -- when the latest of its spans arrived
    spans integer not null,
    own_verdict boolean,
    own_verdict_source varchar,  -- run, check, kept
    claimed boolean,
    exit_reason varchar,
    escalation varchar,
    iterations integer not null,
    success_iteration integer,  -- should the run be accepted
    stop_iteration integer,
    best_iteration integer,
    best_score double,
    kept_iterations integer,  -- null unless it is a ratchet
    minimize boolean not null,
    budget_iterations bigint,
    budget_usd double,
    budget_tokens bigint,
    budget_seconds double,
    model_calls integer not null,
    tool_calls integer not null,
    tool_errors integer not null,
    input_tokens bigint not null,
    output_tokens bigint not null,
    cache_read_tokens bigint not null,
    max_context_tokens bigint not null,
    unpriced_calls integer not null,
    unpriced_tokens bigint not null,
    unpriced_minutes double not null,
    priced_costs integer not null,
    model_picos hugeint not null,
    tool_picos hugeint not null,
    verification_picos hugeint not null,
    infrastructure_picos hugeint not null,
    human_picos hugeint not null,
    rework_picos hugeint not null,
    risk_picos hugeint not null,
    token_picos hugeint not null,  -- of all that, the model calls: what a subscription covers
    after_stop_picos hugeint not null,  -- spent in the iterations after stop_iteration
    calibration_id bigint,
    trail blob not null
);

create table internal.iteration_facts (
    pass bigint not null,
    run_id varchar not null,
    iteration integer not null,
    started_at timestamptz not null,
    duration_us bigint not null,
    score double,
    passed boolean,
    kept boolean,
    intent varchar,  -- only where it is new
    context_tokens bigint,  -- the input of the agent's own last model call
    input_tokens bigint not null,
    output_tokens bigint not null,
    cache_read_tokens bigint not null,
    unpriced_calls integer not null,
    picos hugeint  -- null where it has unpriced calls and no other cost
);

create table internal.call_facts (
    pass bigint not null,
    run_id varchar not null,
    iteration integer,
    span_id ubigint not null,
    started_at timestamptz not null,
    duration_us bigint not null,
    kind varchar not null,
    name varchar not null,
    own boolean not null,  -- the agent's own call: not a sub-agent's, a judge's or an embedding
    error boolean not null,
    provider varchar,
    model varchar,
    input_tokens bigint,
    cache_read_tokens bigint,
    cache_write_tokens bigint,
    output_tokens bigint,
    reasoning_tokens bigint,
    result_chars bigint,
    passed boolean,
    results varchar,  -- a check's named results: JSON of name to true or false
    category varchar,
    picos bigint,
    input_picos bigint,
    price_source varchar
);

-- Costs that belong to no call: run time, people's minutes, and what other spans state.
create table internal.cost_facts (
    pass bigint not null,
    run_id varchar not null,
    iteration integer,
    incurred_at timestamptz not null,
    category varchar not null,
    picos hugeint,  -- null for minutes with no rate
    minutes double,
    source varchar not null
);

create table internal.finding_facts (
    pass bigint not null,
    run_id varchar not null,
    kind varchar not null,
    iteration integer not null,
    severity varchar not null,
    evidence varchar not null,
    advice varchar not null,
    excerpt varchar,
    since_picos hugeint  -- spent in the later iterations
);

-- Traces whose derivation raised. The rest go on, and `rebuild` tries these again.
create table internal.set_aside (trace_id uuid not null, set_aside_at timestamptz not null, error varchar not null);
