-- name: log
select * from deliveries where $alert_id is null or alert_id = $alert_id order by queued_at desc, event desc limit $limit;
