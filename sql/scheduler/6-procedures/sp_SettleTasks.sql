-- Settles the tasks that are behind their run, their leader or a clock change. With @all = 1 also those that
-- no index finds: halted ones with slots to record, and ones planned before the clock was set back.
CREATE PROCEDURE tsks.sp_SettleTasks @all bit
AS
BEGIN
    DECLARE @task_id int, @utc datetime2(3), @offset int;
    EXEC tsks.sp_ReadClock @utc OUTPUT, @offset OUTPUT;

    DECLARE behind CURSOR LOCAL STATIC FOR
        SELECT s.tsksx_id
        FROM tsks.tskst_task_state AS s WITH (NOLOCK)
        WHERE s.tskst_open_run_id > 0 AND NOT EXISTS (
            SELECT 1 FROM tsks.tskrn_task_run AS r WITH (NOLOCK)
            WHERE r.tskrn_id = s.tskst_open_run_id AND r.tskrn_end_utc IS NULL)
        UNION ALL
        SELECT tsksx_id FROM tsks.tskst_task_state WITH (NOLOCK)
        WHERE tskst_zone IS NULL AND tskst_wall_clock = 1 AND tskst_clock_offset < @offset
        UNION ALL
        SELECT tsksx_id FROM tsks.tskst_task_state WITH (NOLOCK)
        WHERE tskst_zone IS NULL AND tskst_wall_clock = 1 AND tskst_clock_offset > @offset
        UNION ALL
        -- Asking a zone for its time is slow, so that is done once for all its tasks.
        SELECT s.tsksx_id
        FROM (SELECT tskst_zone, tskst_clock_offset FROM tsks.tskst_task_state WITH (NOLOCK)
              WHERE tskst_zone IS NOT NULL AND tskst_wall_clock = 1
              GROUP BY tskst_zone, tskst_clock_offset
              HAVING MIN(tskst_clock_offset) <> tsks.fn_WallOffset(tskst_zone, @utc, @offset)) AS changed
        JOIN tsks.tskst_task_state AS s WITH (NOLOCK)
            ON s.tskst_zone = changed.tskst_zone AND s.tskst_wall_clock = 1 AND s.tskst_clock_offset = changed.tskst_clock_offset
        UNION ALL
        SELECT tsksx_id FROM tsks.tskst_task_state WITH (NOLOCK)
        WHERE @all = 1 AND (tskst_planned_utc > DATEADD(minute, 1, @utc) OR tskst_forced_utc > @utc OR tskst_caused_utc > @utc
            OR tskst_halted = 1 AND tskst_repeatable = 1 AND tskst_next_slot <= DATEADD(minute, tskst_clock_offset, @utc));
    OPEN behind;
    FETCH NEXT FROM behind INTO @task_id;
    WHILE @@FETCH_STATUS = 0
    BEGIN
        EXEC tsks.sp_SettleTask @task_id;
        FETCH NEXT FROM behind INTO @task_id;
    END;
    CLOSE behind;
    DEALLOCATE behind;
    EXEC tsks.sp_SettleFollowers NULL, @all;
END;
