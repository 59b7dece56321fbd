-- The same for texts that differ only in letter case or spacing. NULL for a blank one.
CREATE FUNCTION tsks.fn_Folded (@text nvarchar(200))
RETURNS nvarchar(200)
AS
BEGIN
    -- Under a Turkish collation the capital of i is not I.
    SET @text = UPPER(@text COLLATE Latin1_General_CS_AS);
    SET @text = LTRIM(RTRIM(REPLACE(REPLACE(REPLACE(REPLACE(@text, NCHAR(9), N' '), NCHAR(10), N' '), NCHAR(13), N' '), NCHAR(160), N' ')));
    DECLARE @passes int = 8;
    WHILE @passes > 0 AND CHARINDEX(N'  ', @text) > 0
        SELECT @text = REPLACE(@text, N'  ', N' '), @passes -= 1;
    RETURN CASE WHEN LEN(@text) > 0 THEN @text END;
END;
