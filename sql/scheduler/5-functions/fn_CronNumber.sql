-- A number of up to four digits, or a name of cron's field @field (4 months, 5 weekdays). Otherwise NULL.
CREATE FUNCTION tsks.fn_CronNumber (@text nvarchar(200), @field int)
RETURNS int
AS
BEGIN
    DECLARE @at int = 1, @number int = 0, @code int;
    IF LEN(@text) NOT BETWEEN 1 AND 4 RETURN NULL;
    WHILE @at <= LEN(@text)
    BEGIN
        SET @code = UNICODE(SUBSTRING(@text, @at, 1));
        IF @code > 127 RETURN NULL;
        SELECT @number = CASE WHEN @code BETWEEN 48 AND 57 THEN @number * 10 + @code - 48 END, @at += 1;
    END;
    IF @number IS NOT NULL OR LEN(@text) <> 3 RETURN @number;

    IF @field = 4 RETURN NULLIF(CHARINDEX(N',' + @text + N',', N',JAN,FEB,MAR,APR,MAY,JUN,JUL,AUG,SEP,OCT,NOV,DEC,'), 0) / 4 + 1;
    IF @field = 5 RETURN NULLIF(CHARINDEX(N',' + @text + N',', N',SUN,MON,TUE,WED,THU,FRI,SAT,'), 0) / 4;
    RETURN NULL;
END;
