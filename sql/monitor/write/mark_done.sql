-- These one-offs have run in the database that the file came from.
UPDATE tsks.tskst_task_state
SET tskst_last_slot = tskst_start_date, tskst_next_slot = NULL,
    tskst_due_utc = tsks.fn_DueUtc(tskst_open_run_id, tskst_halted, tskst_forced_utc, NULL, tskst_clock_offset, NULL, tskst_retry_utc, NULL)
WHERE {which};
