-- The minutes to take from a slot to get the moment, in UTC, at which its zone's clock reaches it.
-- That clock is @clock_offset ahead now. A time that the clock skips is reached by the jump.
CREATE FUNCTION tsks.fn_SlotOffset (@zone nvarchar(128), @slot datetime2(0), @clock_offset int)
RETURNS int
AS
BEGIN
    IF @zone IS NULL OR @slot IS NULL OR YEAR(@slot) = 9999 RETURN @clock_offset;
    DECLARE @then int = tsks.fn_WallOffset(@zone, DATEADD(minute, -@clock_offset, @slot), 0);
    IF @then = @clock_offset RETURN @then;

    -- The first moment at which the clock reads the slot, or later.
    WHILE tsks.fn_WallOffset(@zone, DATEADD(minute, -@then, @slot), 0) < @then
        SET @then -= 1;
    WHILE tsks.fn_WallOffset(@zone, DATEADD(minute, -@then - 1, @slot), 0) > @then
        SET @then += 1;
    RETURN @then;
END;
