-- Lets one reader at a time go on, until its transaction ends. Only readers call it, in short transactions.
-- Lock order: the task's row, the turn, then runs and onsets.
CREATE PROCEDURE tsks.sp_TakeTurn
AS
BEGIN
    UPDATE tsks.tsktn_turn SET tsktn_turns = tsktn_turns + 1;
    IF @@ROWCOUNT = 0 INSERT INTO tsks.tsktn_turn (tsktn_id, tsktn_turns) VALUES (1, 1);
END;
