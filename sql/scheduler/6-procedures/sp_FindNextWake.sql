-- Whole seconds until there is work: at least 1, at most 30.
CREATE PROCEDURE tsks.sp_FindNextWake @utc datetime2(3), @seconds int OUTPUT
AS
BEGIN
    SET @seconds = 30;
    -- While a run is open, look in often enough to notice soon if it dies.
    IF EXISTS (SELECT 1 FROM tsks.tskst_task_state WITH (NOLOCK) WHERE tskst_open_run_id > 0)
        SET @seconds = 5;
    IF tsks.fn_IsPaused() = 1 RETURN;

    -- A task that waits for its group is claimed by the reader that frees it.
    DECLARE @due_utc datetime2(3) = (
        SELECT TOP (1) tskst_due_utc FROM tsks.tskst_task_state WITH (NOLOCK)
        WHERE tskst_due_utc IS NOT NULL AND CASE WHEN tskst_group IS NULL THEN 0 ELSE tsks.fn_IsGroupBusy(tskst_group) END = 0
        ORDER BY tskst_due_utc);
    IF @due_utc <= @utc
        SET @seconds = 1;
    ELSE IF @due_utc < DATEADD(second, @seconds, @utc)
        SET @seconds = (DATEDIFF(millisecond, @utc, @due_utc) + 999) / 1000;
END;
