-- Runs a task's SQL outside any transaction. No SET here: the task would inherit it.
CREATE PROCEDURE tsks.sp_ExecuteTask
    @task_id int, @sql nvarchar(max), @parameters xml, @log_work bit,
    @error_number int OUTPUT, @error_message nvarchar(2400) OUTPUT, @cause_run_id bigint = NULL
AS
BEGIN
    DECLARE @transactions int = @@TRANCOUNT, @unseen int, @code nvarchar(max);
    SELECT @error_number = NULL, @error_message = NULL;
    BEGIN TRY
        EXEC sp_executesql @sql, N'@tsksx_id int, @tsksx_parameters xml, @tsksx_log_work bit, @tsksx_cause_run_id bigint',
            @tsksx_id = @task_id, @tsksx_parameters = @parameters, @tsksx_log_work = @log_work, @tsksx_cause_run_id = @cause_run_id;
        -- Some errors never enter CATCH. One that the task's own CATCH swallowed may show here too.
        SET @unseen = @@ERROR;
        IF @unseen <> 0 SET @code = COALESCE(tsks.fn_CodeBehind(@sql), N'');
        IF CHARINDEX(N'DBCC', @code) > 0 OR CHARINDEX(N'CATCH', @code) = 0
            SELECT @error_number = @unseen, @error_message = N'Error ' + CAST(@unseen AS nvarchar(11))
                + N': The last statement reported an error and went on, as DBCC CHECKDB does when it finds corruption. '
                + N'The server''s error log has its text.';
        IF @@TRANCOUNT > @transactions RAISERROR(N'The task left a transaction open.', 16, 1);
    END TRY
    BEGIN CATCH
        EXEC tsks.sp_DescribeError @error_number OUTPUT, @error_message OUTPUT;
        IF XACT_STATE() <> 0 ROLLBACK;
    END CATCH;
END;
