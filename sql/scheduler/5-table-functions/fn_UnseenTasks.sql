-- Rows that got past the trigger, as in a bulk load. The trigger gives each row a handle.
CREATE FUNCTION tsks.fn_UnseenTasks (@first_id int, @last_id int)
RETURNS TABLE
AS
RETURN (
    SELECT t.tsksx_id
    FROM tsks.tsksx_task_scheduler AS t WITH (NOLOCK)
    LEFT JOIN tsks.tskst_task_state AS s WITH (NOLOCK) ON s.tsksx_id = t.tsksx_id
    WHERE t.tsksx_id BETWEEN @first_id AND @last_id AND (
        t.tsksx_conversation_handle IS NULL
        OR t.tsksx_force_start = 1 AND s.tskst_forced_utc IS NULL AND s.tskst_halted = 0
        OR EXISTS (
            SELECT t.tsksx_name, t.tsksx_active, t.tsksx_repeatable, UPPER(t.tsksx_interval_type_chk),
                t.tsksx_interval, t.tsksx_start_date, t.tsksx_end_date,
                t.tsksx_cron, t.tsksx_time_zone, t.tsksx_exclusive_group, t.tsksx_after_id,
                COALESCE(UPPER(LEFT(LTRIM(t.tsksx_after_outcome), 1)), CASE WHEN t.tsksx_after_id IS NOT NULL THEN 'S' END)
            EXCEPT
            SELECT s.tskst_name, s.tskst_active, s.tskst_repeatable, s.tskst_unit,
                s.tskst_interval, s.tskst_start_date, s.tskst_end_date,
                s.tskst_cron, s.tskst_time_zone, s.tskst_exclusive_group, s.tskst_after_id, s.tskst_after_outcome)));
