-- One row, which sp_TakeTurn locks.
IF OBJECT_ID(N'tsks.tsktn_turn') IS NULL
    CREATE TABLE tsks.tsktn_turn (
        tsktn_id int NOT NULL CONSTRAINT pk_tsktn PRIMARY KEY CHECK (tsktn_id = 1),
        tsktn_turns bigint NOT NULL
    );
GO
IF NOT EXISTS (SELECT 1 FROM tsks.tsktn_turn)
    INSERT INTO tsks.tsktn_turn (tsktn_id, tsktn_turns) VALUES (1, 0);
