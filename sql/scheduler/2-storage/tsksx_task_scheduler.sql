-- The tasks, with the article's columns first. Dates are server-local, or in the task's time zone.
IF OBJECT_ID(N'tsks.tsksx_task_scheduler') IS NULL
BEGIN
    CREATE TABLE tsks.tsksx_task_scheduler (
        tsksx_id int NOT NULL CONSTRAINT pk_tsksx PRIMARY KEY,
        tsksx_name nvarchar(200) NOT NULL,
        tsksx_start_date datetime2(0) NOT NULL DEFAULT SYSDATETIME(),
        tsksx_end_date datetime2(0) NULL,
        tsksx_last_run_date datetime2(3) NULL,
        tsksx_last_run_success bit NULL,
        tsksx_execution_status varchar(20) NULL,
        tsksx_repeatable bit NOT NULL DEFAULT 1,
        tsksx_repeatable_on_error bit NOT NULL DEFAULT 1,
        tsksx_interval_type_chk char(1) NULL,
        tsksx_interval int NULL,
        tsksx_force_start bit NOT NULL DEFAULT 0,
        tsksx_active bit NOT NULL DEFAULT 1,
        tsksx_log_work bit NOT NULL DEFAULT 1,
        tsksx_sql nvarchar(max) NOT NULL,
        tsksx_parameters xml NULL,
        tsksx_conversation_handle uniqueidentifier NULL,
        tsksx_cron nvarchar(200) NULL,
        tsksx_time_zone nvarchar(128) NULL,
        tsksx_after_id int NULL,
        tsksx_after_outcome varchar(20) NULL,
        tsksx_retries int NULL,
        tsksx_retry_seconds int NULL,
        tsksx_exclusive_group nvarchar(200) NULL,
        tsksx_max_seconds int NULL,
        tsksx_description nvarchar(1000) NULL,

        -- A refusal quotes the constraint's name, so each name says what is wrong.
        CONSTRAINT tsksx_start_date_must_be_1900_or_later CHECK (YEAR(tsksx_start_date) >= 1900),
        CONSTRAINT tsksx_end_date_must_not_precede_start CHECK (tsksx_end_date >= tsksx_start_date),
        CONSTRAINT tsksx_interval_must_be_under_50_years CHECK (
            tsksx_interval <= CASE UPPER(tsksx_interval_type_chk)
                WHEN 'S' THEN 1576800000 WHEN 'N' THEN 26280000 WHEN 'H' THEN 438000
                WHEN 'D' THEN 18250 WHEN 'W' THEN 2607 WHEN 'M' THEN 600 END)
    );
    -- A large edit that is left open must not lock the rows it did not touch.
    ALTER TABLE tsks.tsksx_task_scheduler SET (LOCK_ESCALATION = DISABLE);
END;
GO
-- Apart from the table, since an upgrade needs them too. A bad row from a bulk load must not stop that.
IF OBJECT_ID(N'tsks.tsksx_interval_must_be_positive') IS NULL
BEGIN
    ALTER TABLE tsks.tsksx_task_scheduler WITH NOCHECK ADD CONSTRAINT tsksx_interval_type_chk_must_be_one_of_SNHDWM CHECK (
        UPPER(tsksx_interval_type_chk) IN ('S', 'N', 'H', 'D', 'W', 'M')
        AND (tsksx_repeatable = 0 OR tsksx_interval_type_chk IS NOT NULL OR tsksx_interval IS NULL));
    ALTER TABLE tsks.tsksx_task_scheduler WITH NOCHECK ADD CONSTRAINT tsksx_interval_must_be_positive CHECK (
        tsksx_repeatable = 0 OR COALESCE(tsksx_interval, 0) > 0
        OR tsksx_interval IS NULL AND tsksx_interval_type_chk IS NULL
            AND (tsksx_cron IS NOT NULL OR tsksx_after_id IS NOT NULL OR tsksx_after_outcome IS NOT NULL));
    ALTER TABLE tsks.tsksx_task_scheduler WITH NOCHECK ADD CONSTRAINT tsksx_cron_must_be_repeatable_and_have_no_interval CHECK (
        tsksx_cron IS NULL OR tsksx_repeatable = 1 AND tsksx_interval IS NULL AND tsksx_interval_type_chk IS NULL);
    ALTER TABLE tsks.tsksx_task_scheduler WITH NOCHECK ADD CONSTRAINT tsksx_after_id_or_outcome_must_be_repeatable CHECK (
        tsksx_repeatable = 1 OR tsksx_after_id IS NULL AND tsksx_after_outcome IS NULL);
    ALTER TABLE tsks.tsksx_task_scheduler WITH NOCHECK ADD CONSTRAINT tsksx_after_outcome_must_be_succeeded_failed_or_any CHECK (
        RTRIM(UPPER(LTRIM(tsksx_after_outcome) COLLATE Latin1_General_CS_AS)) IN ('SUCCEEDED', 'FAILED', 'ANY'));
    ALTER TABLE tsks.tsksx_task_scheduler WITH NOCHECK ADD CONSTRAINT tsksx_after_outcome_must_be_failed_or_have_an_after_id CHECK (
        tsksx_after_id IS NOT NULL OR RTRIM(UPPER(LTRIM(tsksx_after_outcome) COLLATE Latin1_General_CS_AS)) NOT IN ('SUCCEEDED', 'ANY'));
    ALTER TABLE tsks.tsksx_task_scheduler WITH NOCHECK ADD CONSTRAINT tsksx_retries_must_be_0_to_1000 CHECK (
        tsksx_retries BETWEEN 0 AND 1000);
    ALTER TABLE tsks.tsksx_task_scheduler WITH NOCHECK ADD CONSTRAINT tsksx_retry_seconds_must_be_1_to_86400 CHECK (
        tsksx_retry_seconds BETWEEN 1 AND 86400);
    ALTER TABLE tsks.tsksx_task_scheduler WITH NOCHECK ADD CONSTRAINT tsksx_max_seconds_must_be_positive CHECK (
        tsksx_max_seconds > 0);
END;
