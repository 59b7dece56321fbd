-- Shows a row to the trigger. Naming its schedule also runs the CHECKs, which a bulk load skips.
CREATE PROCEDURE tsks.sp_AdoptTask @task_id int
AS
BEGIN
    UPDATE tsks.tsksx_task_scheduler
    SET tsksx_start_date = tsksx_start_date, tsksx_interval_type_chk = tsksx_interval_type_chk, tsksx_interval = tsksx_interval,
        tsksx_after_id = tsksx_after_id, tsksx_after_outcome = tsksx_after_outcome,
        tsksx_retries = tsksx_retries, tsksx_retry_seconds = tsksx_retry_seconds, tsksx_max_seconds = tsksx_max_seconds
    WHERE tsksx_id = @task_id;
END;
