-- Brings a task up to date with its closed run, its halt, its leader and the clock.
-- A busy row is left for sp_Recover or sp_Tidy to try again.
CREATE PROCEDURE tsks.sp_SettleTask @task_id int
AS
BEGIN
    SET NOCOUNT ON;
    SET LOCK_TIMEOUT 500;
    DECLARE @locked bit, @utc datetime2(3), @offset int, @wall_offset int, @clock_offset int, @old_offset int, @went_back bit,
        @skip_through datetime2(3), @run_id bigint, @end_utc datetime2(3), @follows bigint, @latest_retry_utc datetime2(3),
        @error_number int, @error_message nvarchar(2400);

    BEGIN TRY
        BEGIN TRANSACTION;
        EXEC tsks.sp_LockTaskRow @task_id, @locked OUTPUT;
        IF @locked = 1
        BEGIN
            EXEC tsks.sp_ReadClock @utc OUTPUT, @offset OUTPUT;
            SELECT @run_id = r.tskrn_id, @end_utc = r.tskrn_end_utc, @follows = s.tskst_followed_mark, @old_offset = s.tskst_clock_offset,
                @wall_offset = CASE WHEN s.tskst_zone IS NULL THEN @offset ELSE tsks.fn_WallOffset(s.tskst_zone, @utc, @offset) END,
                @clock_offset = CASE WHEN s.tskst_wall_clock = 0 THEN s.tskst_clock_offset END,
                @went_back = CASE WHEN s.tskst_planned_utc > DATEADD(minute, 1, @utc) THEN 1 ELSE 0 END,
                @latest_retry_utc = DATEADD(second, COALESCE(t.tsksx_retry_seconds, 60), @utc),
                -- A slot that falls due during a run that has none waits for its end, and a one-off is never skipped.
                @skip_through = CASE WHEN s.tskst_repeatable = 0 THEN NULL
                    WHEN s.tskst_halted = 1 THEN @utc
                    WHEN r.tskrn_slot_utc IS NULL THEN NULL
                    WHEN r.tskrn_end_utc > @utc THEN @utc ELSE r.tskrn_end_utc END
            FROM tsks.tsksx_task_scheduler AS t
            JOIN tsks.tskst_task_state AS s ON s.tsksx_id = t.tsksx_id
            LEFT JOIN tsks.tskrn_task_run AS r ON r.tskrn_id = s.tskst_open_run_id
            WHERE t.tsksx_id = @task_id;
            SET @clock_offset = COALESCE(@clock_offset, @wall_offset);
            IF @clock_offset < @old_offset SET @went_back = 1;

            IF @clock_offset > @old_offset EXEC tsks.sp_JoinSlots @task_id, @utc, @old_offset, @clock_offset;
            IF @skip_through IS NOT NULL EXEC tsks.sp_SkipSlots @task_id, @skip_through, @offset, 'run';

            IF @went_back = 1
                UPDATE tsks.tskst_task_state
                SET tskst_planned_utc = @utc,
                    tskst_retry_utc = CASE WHEN tskst_retry_utc > @latest_retry_utc THEN @latest_retry_utc ELSE tskst_retry_utc END,
                    tskst_next_slot = CASE
                        WHEN tskst_active = 0 OR tskst_next_slot <= DATEADD(minute, @clock_offset, @utc) THEN tskst_next_slot
                        ELSE tsks.fn_PlanSlot(tskst_repeatable, tskst_unit, tskst_interval, tskst_start_date, tskst_end_date,
                            tskst_last_slot, DATEADD(minute, @clock_offset, @utc), @wall_offset - @clock_offset, tskst_calendar) END
                WHERE tsksx_id = @task_id;

            IF @end_utc IS NOT NULL EXEC tsks.sp_ConcludeRun @task_id, @run_id, @utc, @offset;
            IF @follows IS NOT NULL EXEC tsks.sp_FollowRuns @task_id, @utc, @offset;

            UPDATE tsks.tskst_task_state
            SET tskst_clock_offset = @clock_offset, tskst_open_run_id = CASE WHEN @end_utc IS NULL THEN @run_id END,
                tskst_revision = CASE WHEN @went_back = 1 OR tskst_clock_offset <> @clock_offset OR tskst_forced_utc > @utc
                    THEN NEWID() ELSE tskst_revision END,
                tskst_forced_utc = CASE WHEN tskst_forced_utc > @utc THEN @utc ELSE tskst_forced_utc END,
                tskst_due_utc = tsks.fn_DueUtc(CASE WHEN @end_utc IS NULL THEN @run_id END, tskst_halted,
                    CASE WHEN tskst_forced_utc > @utc THEN @utc ELSE tskst_forced_utc END, tskst_next_slot, @clock_offset,
                    CASE WHEN tskst_wall_clock = 1 THEN tskst_zone END, tskst_retry_utc, tskst_caused_utc)
            WHERE tsksx_id = @task_id;
        END;
        COMMIT;
    END TRY
    BEGIN CATCH
        EXEC tsks.sp_DescribeError @error_number OUTPUT, @error_message OUTPUT;
        IF XACT_STATE() <> 0 ROLLBACK;
        EXEC tsks.sp_HaltTask @task_id, @error_number, @error_message;
    END CATCH;
END;
