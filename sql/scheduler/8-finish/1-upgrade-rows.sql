-- From schema 1: fills in the new columns.
IF EXISTS (SELECT 1 FROM tsks.tskcf_settings WHERE tskcf_schema_version = 1)
BEGIN
    DECLARE @utc datetime2(3), @offset int;
    EXEC tsks.sp_ReadClock @utc OUTPUT, @offset OUTPUT;
    UPDATE tsks.tskcf_settings SET tskcf_paused_utc = '19000101' WHERE tskcf_paused = 1;

    -- TRUNCATE TABLE leaves state behind.
    DELETE FROM tsks.tskst_task_state WHERE tsksx_id NOT IN (SELECT tsksx_id FROM tsks.tsksx_task_scheduler);

    UPDATE s
    SET tskst_name = t.tsksx_name, tskst_active = t.tsksx_active, tskst_repeatable = t.tsksx_repeatable,
        tskst_unit = UPPER(t.tsksx_interval_type_chk), tskst_interval = t.tsksx_interval,
        tskst_start_date = t.tsksx_start_date, tskst_end_date = t.tsksx_end_date, tskst_planned_utc = @utc,
        tskst_old_sql_run_id = s.tskst_last_run_id,
        tskst_wall_clock = CASE WHEN t.tsksx_start_date > DATEADD(minute, @offset, @utc) THEN 1 ELSE s.tskst_wall_clock END,
        tskst_failures_in_row = (
            SELECT COUNT(*) FROM tsks.tskrn_task_run AS r
            WHERE r.tsksx_id = s.tsksx_id AND r.tskrn_id <= s.tskst_last_run_id AND r.tskrn_id > COALESCE((
                SELECT TOP (1) tskrn_id FROM tsks.tskrn_task_run
                WHERE tsksx_id = s.tsksx_id AND tskrn_id <= s.tskst_last_run_id AND tskrn_outcome = 'succeeded'
                ORDER BY tskrn_id DESC), 0))
    FROM tsks.tskst_task_state AS s
    JOIN tsks.tsksx_task_scheduler AS t ON t.tsksx_id = s.tsksx_id;

    -- A halted task had no slot to count from, and a wrong clock may have left one too far ahead.
    UPDATE s
    SET tskst_next_slot = planned.slot,
        tskst_due_utc = tsks.fn_DueUtc(s.tskst_open_run_id, s.tskst_halted, s.tskst_forced_utc, planned.slot, s.tskst_clock_offset, NULL, NULL, NULL)
    FROM tsks.tskst_task_state AS s
    CROSS APPLY (
        SELECT tsks.fn_PlanSlot(s.tskst_repeatable, s.tskst_unit, s.tskst_interval, s.tskst_start_date, s.tskst_end_date,
            s.tskst_last_slot, DATEADD(minute, s.tskst_clock_offset, @utc), @offset - s.tskst_clock_offset, NULL) AS slot) AS planned
    WHERE s.tskst_active = 1 AND (s.tskst_halted = 1 OR planned.slot < s.tskst_next_slot);

    -- Schema 1 kept no names of deleted tasks.
    INSERT INTO tsks.tskft_former_task
        (tsksx_id, tskft_name, tskft_run_through_id, tskft_skip_through_id, tskft_log_through_id, tskft_log_through_date)
    SELECT tsksx_id, N'task ' + CAST(tsksx_id AS nvarchar(11)), MAX(run_id), 0, MAX(line_id), DATEADD(millisecond, 1, SYSDATETIME())
    FROM (SELECT tsksx_id, MAX(tskrn_id) AS run_id, CAST(0 AS bigint) AS line_id FROM tsks.tskrn_task_run GROUP BY tsksx_id
          UNION ALL
          SELECT tsksx_id, 0, MAX(tsklg_id) FROM tsks.tsklg_task_scheduler_log WITH (NOLOCK) GROUP BY tsksx_id) AS past
    WHERE tsksx_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM tsks.tsksx_task_scheduler AS t WHERE t.tsksx_id = past.tsksx_id)
    GROUP BY tsksx_id;
END;
