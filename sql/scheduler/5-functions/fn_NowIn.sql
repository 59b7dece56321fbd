-- The time in a zone, or on the server if that is NULL, in whole seconds.
CREATE FUNCTION tsks.fn_NowIn (@zone nvarchar(128))
RETURNS datetime2(0)
AS
BEGIN
    DECLARE @now datetimeoffset(3) = tsks.fn_Now();
    DECLARE @utc datetime2(3) = CAST(SWITCHOFFSET(@now, '+00:00') AS datetime2(3));
    RETURN DATEADD(minute, tsks.fn_WallOffset(@zone, @utc, DATEPART(tzoffset, @now)), DATEADD(millisecond, -DATEPART(millisecond, @utc), @utc));
END;
