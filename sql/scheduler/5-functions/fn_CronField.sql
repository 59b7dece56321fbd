-- Cron's field number @field, in capitals, as a 1 or 0 for each of its values. NULL if it is malformed.
-- Days of the month end with L and LW. Each weekday has six: its first to fifth in a month, and its last.
CREATE FUNCTION tsks.fn_CronField (@text nvarchar(200), @field int)
RETURNS varchar(60)
AS
BEGIN
    DECLARE @low int = CASE WHEN @field IN (3, 4) THEN 1 ELSE 0 END,
        @high int = CASE @field WHEN 1 THEN 59 WHEN 2 THEN 23 WHEN 3 THEN 31 WHEN 4 THEN 12 ELSE 7 END,
        @flags varchar(60) = REPLICATE('0', CASE @field WHEN 1 THEN 60 WHEN 2 THEN 24 WHEN 3 THEN 33 WHEN 4 THEN 12 ELSE 42 END),
        @rest nvarchar(201) = @text + N',', @term nvarchar(200), @at int, @from int, @to int, @step int, @nth int;

    WHILE LEN(@rest) > 0
    BEGIN
        SET @at = CHARINDEX(N',', @rest);
        SET @term = LEFT(@rest, @at - 1);
        SELECT @rest = SUBSTRING(@rest, @at + 1, 201), @step = NULL, @nth = NULL;

        IF @field = 5 AND RIGHT(@term, 1) = N'L'
            SELECT @from = tsks.fn_CronNumber(LEFT(@term, LEN(@term) - 1), 0), @nth = 6;
        ELSE IF @field = 5 AND CHARINDEX(N'#', @term) > 0
        BEGIN
            SET @at = CHARINDEX(N'#', @term);
            SELECT @from = tsks.fn_CronNumber(LEFT(@term, @at - 1), 5), @nth = tsks.fn_CronNumber(SUBSTRING(@term, @at + 1, 200), 0);
            IF COALESCE(@nth, 0) NOT BETWEEN 1 AND 5 RETURN NULL;
        END;
        IF @nth IS NOT NULL
        BEGIN
            IF COALESCE(@from, 8) > 7 RETURN NULL;
            SET @flags = STUFF(@flags, @from % 7 * 6 + @nth, 1, '1');
            CONTINUE;
        END;

        SET @at = CHARINDEX(N'/', @term);
        IF @at > 0
        BEGIN
            SET @step = tsks.fn_CronNumber(SUBSTRING(@term, @at + 1, 200), 0);
            IF COALESCE(@step, 0) = 0 RETURN NULL;
            SET @term = LEFT(@term, @at - 1);
        END;
        IF @field = 3 AND @term IN (N'L', N'LW')
        BEGIN
            SET @flags = STUFF(@flags, 31 + LEN(@term), 1, '1');
            CONTINUE;
        END;

        SET @at = CHARINDEX(N'-', @term);
        IF @term = N'*'
            SELECT @from = @low, @to = @high;
        ELSE IF @at > 0
            SELECT @from = tsks.fn_CronNumber(LEFT(@term, @at - 1), @field), @to = tsks.fn_CronNumber(SUBSTRING(@term, @at + 1, 200), @field);
        ELSE
        BEGIN
            SET @from = tsks.fn_CronNumber(@term, @field);
            SET @to = CASE WHEN @step IS NULL THEN @from ELSE @high END;
        END;
        IF @from IS NULL OR @to IS NULL OR @from < @low OR @to > @high OR @from > @to RETURN NULL;

        WHILE @from <= @to
        BEGIN
            SET @flags = CASE WHEN @field = 5 THEN STUFF(@flags, @from % 7 * 6 + 1, 6, '111111') ELSE STUFF(@flags, @from - @low + 1, 1, '1') END;
            SET @from += COALESCE(@step, 1);
        END;
    END;
    RETURN @flags;
END;
