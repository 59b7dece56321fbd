-- When a reader should next look at a task: its slot, retry, force start or a run to follow, but never
-- during a run. @zone is NULL unless the slot is on the wall clock of a time zone.
CREATE FUNCTION tsks.fn_DueUtc (
    @open_run_id bigint, @halted bit, @forced_utc datetime2(3), @next_slot datetime2(0), @clock_offset int,
    @zone nvarchar(128), @retry_utc datetime2(3), @caused_utc datetime2(3))
RETURNS datetime2(3)
AS
BEGIN
    IF @open_run_id IS NOT NULL RETURN NULL;
    IF @halted = 1 RETURN @forced_utc;

    DECLARE @due_utc datetime2(3) = @retry_utc;
    IF @due_utc IS NULL
    BEGIN
        IF @zone IS NOT NULL SET @clock_offset = tsks.fn_SlotOffset(@zone, @next_slot, @clock_offset);
        -- People write 9999-12-31 for never, and moving that to UTC could overflow.
        IF YEAR(@next_slot) < 9999 SET @due_utc = DATEADD(minute, -@clock_offset, @next_slot);
        IF @due_utc IS NULL OR @caused_utc < @due_utc SET @due_utc = @caused_utc;
    END;
    IF @due_utc IS NULL OR @forced_utc < @due_utc RETURN @forced_utc;
    RETURN @due_utc;
END;
