-- A time zone's name as the server spells it. NULL if it has no such zone.
CREATE FUNCTION tsks.fn_ZoneName (@text nvarchar(128))
RETURNS nvarchar(128)
AS
BEGIN
    RETURN NULL;
END;
GO
IF OBJECT_ID(N'sys.time_zone_info') IS NOT NULL
BEGIN
    DROP FUNCTION tsks.fn_ZoneName;
    EXEC (N'CREATE FUNCTION tsks.fn_ZoneName (@text nvarchar(128))
RETURNS nvarchar(128)
AS
BEGIN
    IF @text IS NULL RETURN NULL;
    SET @text = tsks.fn_Folded(@text);
    RETURN (SELECT MIN(name) FROM sys.time_zone_info WHERE UPPER(name COLLATE Latin1_General_CS_AS) = @text);
END;');
END;
