-- The slot that an active task waits for, or NULL when it has none left.
-- @now and the slots are on the task's clock, which is @behind_wall minutes behind its wall clock.
CREATE FUNCTION tsks.fn_PlanSlot (
    @repeatable bit, @unit char(1), @interval int, @start datetime2(0), @end datetime2(0),
    @last_slot datetime2(0), @now datetime2(3), @behind_wall int, @calendar varchar(1720))
RETURNS datetime2(0)
AS
BEGIN
    -- A task that only follows others has no slots.
    IF @repeatable = 1 AND @interval IS NULL AND @calendar IS NULL RETURN NULL;
    DECLARE @slot datetime2(0), @after datetime2(3) = @last_slot;

    -- The clock went back. A task waits for it to catch up, so that no slot repeats, but only
    -- for a minute, or for its interval up to three hours (all three for cron). Beyond that the clock was wrong.
    IF @last_slot > DATEADD(minute, 1, @now) AND (@repeatable = 1 OR @start <> @last_slot)
        IF @last_slot > DATEADD(hour, 3, @now)
            OR @repeatable = 1 AND tsks.fn_ElapsedMs(@now, @last_slot) > 1000 * tsks.fn_IntervalSeconds(@unit, @interval)
            SET @after = @now;

    IF (@after IS NULL OR @start > @after) AND (@repeatable = 0 OR @start >= DATEADD(minute, -1, @now))
        SET @slot = CASE WHEN @calendar IS NULL THEN @start
            WHEN YEAR(@start) < 9999 THEN tsks.fn_CronSeek(@calendar, DATEADD(second, 59, @start), 1) END;
    ELSE IF @calendar IS NOT NULL
        SET @slot = tsks.fn_CronSeek(@calendar, DATEADD(minute, 1, CASE WHEN @after > @now THEN @after ELSE @now END), 1);
    ELSE IF @repeatable = 1
        SET @slot = tsks.fn_NextSlot(@unit, @interval, @start, CASE WHEN @after > @now THEN @after ELSE @now END);

    IF @end IS NOT NULL AND tsks.fn_ElapsedMs(@slot, @end) < @behind_wall * 60000 RETURN NULL;
    RETURN @slot;
END;
