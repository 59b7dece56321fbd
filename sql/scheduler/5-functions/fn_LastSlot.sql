-- The last slot that is not later than @at, both on one clock. The caller knows that there is one.
CREATE FUNCTION tsks.fn_LastSlot (@unit char(1), @interval int, @start datetime2(0), @calendar varchar(1720), @at datetime2(3))
RETURNS datetime2(0)
AS
BEGIN
    IF @calendar IS NOT NULL RETURN tsks.fn_CronSeek(@calendar, @at, -1);
    RETURN tsks.fn_Slot(@unit, @interval, @start, tsks.fn_SlotNumber(@unit, @interval, @start, @at));
END;
