-- Settles the tasks that have a run to follow and do not know it yet: after a run of @leader_id, or of any task.
-- A halted one only has skips to record, which can wait for @all = 1.
CREATE PROCEDURE tsks.sp_SettleFollowers @leader_id int = NULL, @all bit = 0
AS
BEGIN
    DECLARE @task_id int, @low int = COALESCE(@leader_id, -2147483647 - 1), @high int = COALESCE(@leader_id, 2147483647);
    IF NOT EXISTS (SELECT 1 FROM tsks.tskst_task_state WITH (NOLOCK) WHERE tskst_after_id BETWEEN @low AND @high)
        AND NOT EXISTS (SELECT 1 FROM tsks.tskst_task_state WITH (NOLOCK) WHERE tskst_after_id IS NULL AND tskst_after_outcome = 'F')
        RETURN;

    DECLARE followers CURSOR LOCAL STATIC FOR
        SELECT f.tsksx_id
        FROM tsks.tskst_task_state AS f WITH (NOLOCK)
        JOIN tsks.tskst_task_state AS leader WITH (NOLOCK) ON leader.tsksx_id = f.tskst_after_id
        WHERE f.tskst_after_id BETWEEN @low AND @high AND f.tskst_caused_utc IS NULL AND (f.tskst_halted = 0 OR @all = 1)
          AND f.tskst_followed_mark < leader.tskst_concluded_run_id
        UNION ALL
        SELECT tsksx_id FROM tsks.tskst_task_state WITH (NOLOCK)
        WHERE tskst_after_id IS NULL AND tskst_after_outcome = 'F' AND tskst_caused_utc IS NULL AND (tskst_halted = 0 OR @all = 1)
          AND tskst_followed_mark < (SELECT MAX(tskon_id) FROM tsks.tskon_failure_onset WITH (NOLOCK));
    OPEN followers;
    FETCH NEXT FROM followers INTO @task_id;
    WHILE @@FETCH_STATUS = 0
    BEGIN
        EXEC tsks.sp_SettleTask @task_id;
        FETCH NEXT FROM followers INTO @task_id;
    END;
    CLOSE followers;
    DEALLOCATE followers;
END;
