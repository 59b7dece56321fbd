-- A reader: Service Broker starts it, and it runs due tasks until it has been idle a while.
CREATE PROCEDURE tsks.sp_RunScheduledTask
AS
BEGIN
    DECLARE @task_id int, @run_id bigint, @sql nvarchar(max), @parameters xml, @log_work bit, @cause_run_id bigint,
        @outcome varchar(11), @error_number int, @error_message nvarchar(2400),
        @reader uniqueidentifier = NEWID(), @stands_by bit = 0, @is_clean bit, @has_failed bit = 0, @wait_ms int = 500,
        @started_at datetime2(3) = SYSUTCDATETIME(), @worked_at datetime2(3), @recovered_at datetime2(3), @received_at datetime2(3);

    -- Tasks inherit these, and so behave as in SSMS. An activated session's own defaults
    -- are the database's, under which XML methods fail. Any other SET belongs in a sub-procedure.
    SET ANSI_WARNINGS ON;
    SET ANSI_PADDING ON;
    SET ANSI_NULL_DFLT_ON ON;
    SET CONCAT_NULL_YIELDS_NULL ON;
    SET ARITHABORT ON;
    SET NUMERIC_ROUNDABORT OFF;
    SET CURSOR_CLOSE_ON_COMMIT OFF;

    BEGIN TRY
        WHILE 1 = 1
        BEGIN
            -- A busy reader leaves messages alone, since they bring in more readers, but not
            -- for so long that dialogs pile up.
            IF @run_id IS NULL OR tsks.fn_HasPassed(20, @received_at) = 1
            BEGIN
                SET @wait_ms = CASE WHEN @run_id IS NOT NULL THEN 1 WHEN @wait_ms > 5000 THEN 5000 ELSE @wait_ms END;
                EXEC tsks.sp_AwaitWakeUp @wait_ms;
                SET @received_at = SYSUTCDATETIME();
            END;

            -- A reader that never runs out of work still does its share of these.
            IF @run_id IS NULL OR tsks.fn_HasPassed(1, @recovered_at) = 1
            BEGIN
                EXEC tsks.sp_Recover;
                IF tsks.fn_IsPaused() = 1 BREAK;
                EXEC tsks.sp_Tidy;
                SET @recovered_at = SYSUTCDATETIME();
            END;

            EXEC tsks.sp_ClaimNextTask @task_id OUTPUT, @run_id OUTPUT, @wait_ms OUTPUT,
                @sql OUTPUT, @parameters OUTPUT, @log_work OUTPUT, @cause_run_id OUTPUT;
            IF @run_id IS NULL
            BEGIN
                -- A failure may have left behind what no cleaning finds, and now nobody waits.
                IF @has_failed = 1 AND @wait_ms > 15000 BREAK;
                IF @wait_ms > 1000 AND tsks.fn_HasPassed(10, @worked_at) = 1
                    OR tsks.fn_HasPassed(60, COALESCE(@worked_at, @started_at)) = 1
                BEGIN
                    EXEC tsks.sp_StandBy @reader, 1, @stands_by OUTPUT;
                    IF @stands_by = 0 BREAK;
                END;
                CONTINUE;
            END;

            IF @stands_by = 1 EXEC tsks.sp_StandBy @reader, 0, @stands_by OUTPUT;
            EXEC tsks.sp_ExecuteTask @task_id, @sql, @parameters, @log_work, @error_number OUTPUT, @error_message OUTPUT, @cause_run_id;
            SET @outcome = CASE WHEN @error_number IS NULL THEN 'succeeded' ELSE 'failed' END;
            EXEC tsks.sp_CloseRun @run_id, @outcome, @log_work, @error_number, @error_message;
            EXEC tsks.sp_ReleaseTaskLock @task_id;
            EXEC tsks.sp_SettleTask @task_id;
            EXEC tsks.sp_SettleFollowers @task_id;

            EXEC tsks.sp_CleanSession @sql, @outcome, @is_clean OUTPUT;
            IF @is_clean = 0 BREAK;
            IF @outcome = 'failed' SET @has_failed = 1;
            EXEC tsks.sp_ArmTimer @only_if_sooner = 1;
            SET @worked_at = SYSUTCDATETIME();
        END;
        IF @stands_by = 1 EXEC tsks.sp_StandBy @reader, 0, @stands_by OUTPUT;
        EXEC tsks.sp_ArmTimer @only_if_sooner = 1;
    END TRY
    BEGIN CATCH
        EXEC tsks.sp_DescribeError @error_number OUTPUT, @error_message OUTPUT;
        IF XACT_STATE() <> 0 ROLLBACK;
        -- These may fail too, as in a full database.
        BEGIN TRY
            SET @error_message = N'A reader stopped. ' + @error_message;
            EXEC tsks.sp_ReleaseAllLocks;
            EXEC tsks.sp_LogFault @error_message;
        END TRY
        BEGIN CATCH
            PRINT @error_message;
        END CATCH;
        -- A message that was rolled back would start the next reader at once, into the same fault.
        WAITFOR DELAY '00:00:05';
    END CATCH;
END;
