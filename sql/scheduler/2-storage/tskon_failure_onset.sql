-- One row for each time that a task started failing. The ids are in the order of their commits.
IF OBJECT_ID(N'tsks.tskon_failure_onset') IS NULL
BEGIN
    CREATE TABLE tsks.tskon_failure_onset (
        tskon_id bigint IDENTITY(1, 1) NOT NULL CONSTRAINT pk_tskon PRIMARY KEY,
        tsksx_id int NOT NULL,
        tskrn_id bigint NOT NULL,
        tskon_utc datetime2(3) NOT NULL
    );
    ALTER TABLE tsks.tskon_failure_onset SET (LOCK_ESCALATION = DISABLE);
END;
