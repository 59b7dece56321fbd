-- Claims the task that has been due longest, and returns holding its lock.
-- With nothing to claim, @run_id is NULL and @wait_ms says when to look again.
CREATE PROCEDURE tsks.sp_ClaimNextTask
    @task_id int OUTPUT, @run_id bigint OUTPUT, @wait_ms int OUTPUT,
    @sql nvarchar(max) OUTPUT, @parameters xml OUTPUT, @log_work bit OUTPUT, @cause_run_id bigint = NULL OUTPUT
AS
BEGIN
    SET NOCOUNT ON;
    SET LOCK_TIMEOUT 500;
    DECLARE @utc datetime2(3), @due_utc datetime2(3) = '00010101', @taken bit;
    SELECT @task_id = 0, @run_id = NULL, @wait_ms = 30000;

    WHILE tsks.fn_IsPaused() = 0
    BEGIN
        -- Only a hint, so it may be dirty: the claim looks again under the row's lock.
        SELECT TOP (1) @task_id = tsksx_id, @due_utc = tskst_due_utc
        FROM tsks.tskst_task_state WITH (NOLOCK)
        WHERE tskst_due_utc >= @due_utc AND (tskst_due_utc > @due_utc OR tsksx_id > @task_id)
          AND CASE WHEN tskst_group IS NULL THEN 0 ELSE tsks.fn_IsGroupBusy(tskst_group) END = 0
        ORDER BY tskst_due_utc, tsksx_id;
        IF @@ROWCOUNT = 0 RETURN;

        EXEC tsks.sp_ReadClock @utc OUTPUT;
        IF @due_utc > @utc
        BEGIN
            IF @due_utc < DATEADD(millisecond, @wait_ms, @utc)
                SET @wait_ms = DATEDIFF(millisecond, @utc, @due_utc) + 1;
            RETURN;
        END;

        -- The lock comes before the claim: an open run without it counts as dead.
        EXEC tsks.sp_TakeTaskLock @task_id, @taken OUTPUT;
        IF @taken = 1
        BEGIN
            EXEC tsks.sp_ClaimTask @task_id, @run_id OUTPUT, @sql OUTPUT, @parameters OUTPUT, @log_work OUTPUT, @cause_run_id OUTPUT;
            IF @run_id IS NOT NULL RETURN;
            EXEC tsks.sp_ReleaseTaskLock @task_id;
        END;
        SET @wait_ms = 1000;
    END;
END;
