-- A cron text as a calendar, which is quick to search. One with a fault gives '!' and what is wrong.
-- Each expression takes 172 characters: the flags of its minutes from 1, hours from 61, days from 85,
-- months from 118 and weekdays from 130, and last whether a day must fit both its fields or either.
CREATE FUNCTION tsks.fn_CronCalendar (@cron nvarchar(200))
RETURNS varchar(1720)
AS
BEGIN
    IF @cron IS NULL RETURN NULL;
    DECLARE @rest nvarchar(201) = REPLACE(REPLACE(tsks.fn_Folded(@cron), N', ', N','), N' ,', N',') + N';',
        @calendar varchar(1720) = '', @one varchar(172), @flags varchar(60), @both char(1),
        @fields nvarchar(201), @text nvarchar(200), @field int, @at int,
        @miscounted varchar(100) = '!needs five fields: minute, hour, day-of-month, month and day-of-week';

    WHILE LEN(@rest) > 0
    BEGIN
        SET @at = CHARINDEX(N';', @rest);
        SET @fields = LTRIM(RTRIM(LEFT(@rest, @at - 1)));
        SELECT @rest = SUBSTRING(@rest, @at + 1, 201), @one = '', @both = '0', @field = 1;
        IF LEN(@fields) = 0 CONTINUE;
        IF LEN(@fields) - LEN(REPLACE(@fields, N' ', N'')) <> 4 RETURN @miscounted;
        IF LEN(@calendar) = 1720 RETURN '!has more than ten expressions';

        WHILE @field <= 5
        BEGIN
            SET @at = CHARINDEX(N' ', @fields + N' ');
            SET @text = LEFT(@fields, @at - 1);
            SET @flags = tsks.fn_CronField(@text, @field);
            IF @flags IS NULL
                RETURN '!has a bad ' + CASE @field WHEN 1 THEN 'minute' WHEN 2 THEN 'hour' WHEN 3 THEN 'day-of-month'
                    WHEN 4 THEN 'month' ELSE 'day-of-week' END + ' field, ' + CAST(@text AS varchar(40));
            IF @field IN (3, 5) AND LEFT(@text, 1) = N'*' SET @both = '1';
            SELECT @one += @flags, @fields = SUBSTRING(@fields, @at + 1, 201), @field += 1;
        END;

        IF tsks.fn_CronSeek(@one + @both, '20000101', 1) IS NULL
            RETURN '!can never fire: no date fits its day-of-month, month and day-of-week';
        SET @calendar += @one + @both;
    END;
    RETURN CASE WHEN LEN(@calendar) = 0 THEN @miscounted ELSE @calendar END;
END;
