-- For tasks: EXEC tsks.sp_Log @tsksx_id, N'text'
CREATE PROCEDURE tsks.sp_Log @tsksx_id int, @message nvarchar(max), @error bit = 0
AS
BEGIN
    SET NOCOUNT ON;
    INSERT INTO tsks.tsklg_task_scheduler_log (tsksx_id, tsklg_error, tsklg_message) VALUES (@tsksx_id, COALESCE(@error, 0), @message);
END;
