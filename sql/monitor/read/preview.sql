-- Stored first, so that each cron and zone is read once.
DECLARE @wanted TABLE (id int, name nvarchar(200), active bit, is_repeatable bit, unit char(1), every int,
    start_date datetime2(0), end_date datetime2(0), calendar varchar(1720), zone nvarchar(128), retries int);
INSERT INTO @wanted
SELECT w.[id], LEFT(w.[name], 200), w.[active], w.[repeatable], UPPER(w.[interval_type]), w.[interval], w.[start_date], w.[end_date],
    tsks.fn_CronCalendar(w.[cron]), tsks.fn_ZoneName(w.[time_zone]), w.[retries]
FROM (VALUES {rows}) AS w ({names});
UPDATE @wanted SET start_date = tsks.fn_NowIn(zone) WHERE start_date IS NULL;

DECLARE @now datetimeoffset(3) = tsks.fn_Now();
DECLARE @utc datetime2(3) = CAST(SWITCHOFFSET(@now, '+00:00') AS datetime2(3)), @offset int = DATEPART(tzoffset, @now);
SELECT w.id, CAST(@now AS datetime2(3)) AS now, p.halted, p.running, p.forced, p.retry_at,
    p.first_slot, p.first_behind, p.second_slot, p.second_behind, p.third_slot, p.third_behind
FROM @wanted AS w
CROSS APPLY tsks.fn_PreviewTask(w.id, w.name, w.active, w.is_repeatable, w.unit, w.every, w.start_date, w.end_date,
    w.calendar, w.zone, w.retries, @utc, @offset) AS p;
