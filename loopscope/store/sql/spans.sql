-- name: batches_of
select distinct batch from internal.trace_batches where trace_key in (select unnest($keys::ubigint[]));

-- name: append
insert into internal.spans by name
with typed as (
    select * exclude (end_ns) replace (
        trace_id::uuid as trace_id,
        ('0x' || span_id)::ubigint as span_id,
        ('0x' || parent_span_id)::ubigint as parent_span_id
    ), end_ns - start_ns as duration_ns
    from incoming
)
select *, $batch as batch, $received_ns as received_ns
from typed anti join (select trace_id, span_id from internal.spans where batch in $earlier::bigint[]) using (trace_id, span_id);

-- name: index
insert into internal.trace_batches select unnest($keys::ubigint[]), $batch, unnest($bytes::bigint[]);

-- name: last_batch
select coalesce(max(batch), 0) from internal.trace_batches;

-- name: window_end
with sizes as (
    select batch, sum(sum(bytes)) over (order by batch) - sum(bytes) as earlier_bytes
    from internal.trace_batches where batch > $after and batch <= least($until, $after + 1000) group by batch
)
select coalesce(max(batch), least($until, $after + 1000)) from sizes where earlier_bytes < $bytes;

-- name: between
select * exclude (batch, trace_uuid) from internal.span_rows where batch > $after and batch <= $until;

-- name: of_traces
select * exclude (batch, trace_uuid) from internal.span_rows
where batch in $batches::bigint[] and trace_uuid in (select id::uuid from traces);

-- name: traces_between
select replace(trace_id::varchar, '-', '')
from (select distinct trace_id from internal.spans where batch > $after and batch <= $until);

-- name: begun_by
select id from traces where key in (select trace_key from internal.trace_batches where batch <= $batch);

-- name: bytes_after
select coalesce(sum(bytes), 0) from internal.trace_batches where batch > $after;

-- name: waiting_since
select min(received_ns) from internal.spans where batch > $after;
