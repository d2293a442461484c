-- Alerts, what people did about them, and the outbox. These are records: a rebuild leaves them alone.
-- No table here holds a receiver's address or secret.

create table internal.alerts (
    id varchar not null,
    rule varchar not null,
    subject varchar not null,  -- tells apart the alerts of one rule and loop: a model, a day's share of a budget
    loop varchar,
    run_id varchar,
    opened_at timestamptz not null,
    summary varchar not null,
    evidence varchar not null,  -- JSON
    unsent_because varchar,  -- import, old
    acknowledged_at timestamptz,
    resolved_at timestamptz,
    resolution varchar,  -- recovered, cleared, accepted, removed
    events_queued tinyint not null default 0  -- how many of its two events the outbox has taken
);

create table internal.alert_mutes (rule varchar not null, loop varchar, muted_until timestamptz not null);

create table internal.deliveries (
    id varchar not null,  -- the webhook-id: the same for every receiver and attempt
    alert_id varchar not null,
    event varchar not null,  -- alert.opened, alert.resolved
    receiver varchar not null,
    queued_at timestamptz not null,
    state varchar not null,  -- pending, delivered, failed, dropped
    attempts integer not null,
    next_attempt_at timestamptz
);

create table internal.delivery_attempts (
    id varchar not null,
    receiver varchar not null,
    attempted_at timestamptz not null,
    outcome varchar not null,
    paused_until timestamptz  -- from Retry-After, which speaks for the whole receiver
);

-- One measure of one loop. The runs up to the anchor are summed up in `state`; those after it are read again whenever
-- one of them changes.
create table internal.drift_tracks (
    loop varchar not null,
    measure varchar not null,
    anchor varchar,  -- JSON
    state varchar not null,  -- JSON
    alert_id varchar,
    baseline double  -- as of the latest run
);

create table internal.drift_changes (
    loop varchar not null,
    measure varchar not null,
    kind varchar not null,  -- worse, better, recovered, accepted
    began_at timestamptz not null,
    decided_at timestamptz not null,  -- when the deciding run started
    run_id varchar,
    baseline double not null,  -- the one in force until then
    level double not null,
    alert_id varchar,
    provisional boolean not null  -- after the anchor, so a late run or verdict may still take it back
);
