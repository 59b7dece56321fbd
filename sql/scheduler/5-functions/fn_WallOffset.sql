-- Minutes by which a task's wall clock is ahead of UTC at @utc: its zone's, or else the server's @offset.
CREATE FUNCTION tsks.fn_WallOffset (@zone nvarchar(128), @utc datetime2(3), @offset int)
RETURNS int
AS
BEGIN
    RETURN @offset;
END;
GO
-- Before SQL Server 2016 this would not parse, and no task has a zone.
IF OBJECT_ID(N'sys.time_zone_info') IS NOT NULL
BEGIN
    DROP FUNCTION tsks.fn_WallOffset;
    EXEC (N'CREATE FUNCTION tsks.fn_WallOffset (@zone nvarchar(128), @utc datetime2(3), @offset int)
RETURNS int
AS
BEGIN
    IF @zone IS NULL RETURN @offset;
    RETURN DATEPART(tzoffset, CAST(@utc AS datetimeoffset(3)) AT TIME ZONE @zone);
END;');
END;
