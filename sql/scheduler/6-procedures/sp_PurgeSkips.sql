-- Removes one batch of expired skips, onsets and deleted tasks, and sets @more if a batch was full.
CREATE PROCEDURE tsks.sp_PurgeSkips @before_utc datetime2(3), @more bit OUTPUT
AS
BEGIN
    -- A skip stays as long as a run before it does, so that the history has no gap.
    DELETE FROM tsks.tsksk_skipped_slots
    WHERE tsksk_id IN (
        SELECT TOP (1000) k.tsksk_id FROM tsks.tsksk_skipped_slots AS k WITH (NOLOCK)
        WHERE k.tsksk_last_utc < @before_utc AND NOT EXISTS (
            SELECT 1 FROM tsks.tskrn_task_run AS r WITH (NOLOCK)
            WHERE r.tsksx_id = k.tsksx_id AND r.tskrn_id <= k.tsksk_after_run_id));
    IF @@ROWCOUNT = 1000 SET @more = 1;

    -- The oldest onsets, unless a task has yet to follow them.
    DELETE FROM tsks.tskon_failure_onset
    WHERE tskon_id IN (
        SELECT tskon_id FROM (SELECT TOP (1000) tskon_id, tskon_utc FROM tsks.tskon_failure_onset WITH (NOLOCK) ORDER BY tskon_id) AS oldest
        WHERE tskon_utc < @before_utc AND NOT EXISTS (
            SELECT 1 FROM tsks.tskst_task_state WITH (NOLOCK)
            WHERE tskst_after_id IS NULL AND tskst_after_outcome = 'F' AND tskst_followed_mark < oldest.tskon_id));
    IF @@ROWCOUNT = 1000 SET @more = 1;

    DELETE FROM tsks.tskft_former_task
    WHERE tskft_id IN (
        SELECT TOP (1000) f.tskft_id FROM tsks.tskft_former_task AS f WITH (NOLOCK)
        WHERE f.tskft_log_through_date < @before_utc
          AND NOT EXISTS (SELECT 1 FROM tsks.tskrn_task_run AS r WITH (NOLOCK)
              WHERE r.tsksx_id = f.tsksx_id AND r.tskrn_id <= f.tskft_run_through_id)
          AND NOT EXISTS (SELECT 1 FROM tsks.tsksk_skipped_slots AS k WITH (NOLOCK)
              WHERE k.tsksx_id = f.tsksx_id AND k.tsksk_id <= f.tskft_skip_through_id)
          AND NOT EXISTS (SELECT 1 FROM tsks.tsklg_task_scheduler_log AS l WITH (NOLOCK)
              WHERE l.tsksx_id = f.tsksx_id AND l.tsklg_id <= f.tskft_log_through_id));
    IF @@ROWCOUNT = 1000 SET @more = 1;
END;
