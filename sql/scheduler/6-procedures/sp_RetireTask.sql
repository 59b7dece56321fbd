-- Closes the books of a task whose row is gone or is now another task's. Its open run goes on.
CREATE PROCEDURE tsks.sp_RetireTask @task_id int
AS
BEGIN
    SET NOCOUNT ON;
    DECLARE @utc datetime2(3), @offset int;
    EXEC tsks.sp_ReadClock @utc OUTPUT, @offset OUTPUT;
    EXEC tsks.sp_SkipSlots @task_id, @utc, @offset, 'delete';
    EXEC tsks.sp_FollowRuns @task_id, @utc, @offset, 'delete';

    INSERT INTO tsks.tskft_former_task (tsksx_id, tskft_name, tskft_last_slot_utc, tskft_run_through_id,
        tskft_skip_through_id, tskft_log_through_id, tskft_log_through_date)
    SELECT tsksx_id, tskst_name, DATEADD(minute, -tskst_clock_offset, tskst_last_slot),
        COALESCE(tskst_open_run_id, (SELECT MAX(tskrn_id) FROM tsks.tskrn_task_run WITH (NOLOCK) WHERE tsksx_id = @task_id), 0),
        COALESCE(tskst_skip_id, 0),
        CASE WHEN tskst_open_run_id IS NULL THEN (SELECT COALESCE(MAX(tsklg_id), 0) FROM tsks.tsklg_task_scheduler_log WITH (NOLOCK)) END,
        CASE WHEN tskst_open_run_id IS NULL THEN DATEADD(millisecond, 1, SYSDATETIME()) END
    FROM tsks.tskst_task_state WHERE tsksx_id = @task_id;

    DELETE FROM tsks.tskst_task_state WHERE tsksx_id = @task_id;
END;
