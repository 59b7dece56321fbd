-- The runs that a task has yet to follow. A follower keeps its own place among them, by their marks,
-- so a leader never has to write to it, and nothing that holds the follower up can lose one.
CREATE FUNCTION tsks.fn_OwedCauses (@task_id int)
RETURNS TABLE
AS
RETURN (
    SELECT cause.mark, cause.run_id, cause.end_utc
    FROM tsks.tskst_task_state AS s WITH (NOLOCK)
    CROSS APPLY (
        SELECT r.tskrn_id AS mark, r.tskrn_id AS run_id, r.tskrn_end_utc AS end_utc
        FROM tsks.tskrn_task_run AS r WITH (NOLOCK, INDEX (ix_tskrn_task))
        WHERE r.tsksx_id = s.tskst_after_id AND r.tskrn_id > s.tskst_followed_mark AND r.tskrn_is_last = 1
          AND s.tskst_after_outcome IN ('A', CASE WHEN r.tskrn_outcome = 'succeeded' THEN 'S' ELSE 'F' END)
        UNION ALL
        SELECT o.tskon_id, o.tskrn_id, o.tskon_utc
        FROM tsks.tskon_failure_onset AS o WITH (NOLOCK)
        WHERE s.tskst_after_id IS NULL AND o.tskon_id > s.tskst_followed_mark AND o.tsksx_id <> s.tsksx_id) AS cause
    -- A start within the next minute has come: a date of "now" may have been rounded up.
    WHERE s.tsksx_id = @task_id AND DATEADD(minute, s.tskst_clock_offset + 1, cause.end_utc) >= s.tskst_start_date
      AND (s.tskst_end_date IS NULL OR DATEADD(minute, s.tskst_clock_offset, cause.end_utc) <= s.tskst_end_date));
