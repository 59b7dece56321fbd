-- Whether a run is open that began in this exclusive group, or whose task has joined it since.
CREATE FUNCTION tsks.fn_IsGroupBusy (@group nvarchar(200))
RETURNS bit
AS
BEGIN
    IF EXISTS (
        SELECT 1 FROM tsks.tskrn_task_run AS r WITH (NOLOCK, INDEX (ix_tskrn_end))
        LEFT JOIN tsks.tskst_task_state AS s WITH (NOLOCK) ON s.tsksx_id = r.tsksx_id AND s.tskst_open_run_id = r.tskrn_id
        WHERE r.tskrn_end_utc IS NULL
          AND (r.tskrn_group COLLATE Latin1_General_CS_AS = @group OR s.tskst_group COLLATE Latin1_General_CS_AS = @group))
        RETURN 1;
    RETURN 0;
END;
