-- Says what is wrong with a task's tsksx_after_id, if anything. The reads lock, so that two edits
-- cannot each do half of a circle, or one delete the task that the other follows.
CREATE PROCEDURE tsks.sp_CheckLeader @task_id int, @after_id int, @fault nvarchar(400) OUTPUT
AS
BEGIN
    DECLARE @at int = @after_id, @seen varchar(max) = ' ';
    IF NOT EXISTS (SELECT 1 FROM tsks.tsksx_task_scheduler WITH (READCOMMITTEDLOCK) WHERE tsksx_id = @after_id)
        SET @fault = N'names no task: there is none with id ' + CAST(@after_id AS nvarchar(11));

    -- A bulk load may have left a circle that this task is not part of.
    WHILE @fault IS NULL AND CHARINDEX(' ' + CAST(@at AS varchar(11)) + ' ', @seen) = 0
    BEGIN
        IF @at = @task_id SET @fault = N'makes a circle, in which the task would follow itself';
        SET @seen += CAST(@at AS varchar(11)) + ' ';
        SET @at = (SELECT tsksx_after_id FROM tsks.tsksx_task_scheduler WITH (READCOMMITTEDLOCK) WHERE tsksx_id = @at);
    END;
END;
