-- name: holds_other_data
select exists (from internal.spans) and not exists (from internal.spans where contains(resource, '"loopscope-demo"'));
