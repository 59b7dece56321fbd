-- A calendar's nearest slot from the minute of @at on: forwards if @way is 1, backwards if it is -1.
CREATE FUNCTION tsks.fn_CronSeek (@calendar varchar(1720), @at datetime2(3), @way int)
RETURNS datetime2(0)
AS
BEGIN
    -- People write 9999-12-31 for never, and a search from there would overflow.
    IF @at IS NULL OR YEAR(@at) > 9950 RETURN NULL;
    -- The rarest day, 29 February on a given weekday, comes at least every 40 years.
    DECLARE @first_day date = CAST(@at AS date), @reach int = 41 * 366, @place int = 1, @nearest datetime2(0), @slot datetime2(0),
        @one varchar(172), @hours varchar(24), @minutes varchar(60), @day date, @hour int, @minute int, @time int,
        @days varchar(32), @months varchar(24), @ahead date;

    WHILE @place + 171 <= LEN(@calendar)
    BEGIN
        SET @one = SUBSTRING(@calendar, @place, 172);
        SELECT @minutes = LEFT(@one, 60), @hours = SUBSTRING(@one, 61, 24), @day = @first_day, @place += 172,
            @hour = DATEPART(hour, @at), @minute = DATEPART(minute, @at);
        -- Backwards is forwards through a mirrored day.
        IF @way < 0 SELECT @minutes = REVERSE(@minutes), @hours = REVERSE(@hours), @hour = 23 - @hour, @minute = 59 - @minute;

        SET @time = COALESCE(
            CASE WHEN SUBSTRING(@hours, @hour + 1, 1) = '1' THEN @hour * 60 + NULLIF(CHARINDEX('1', @minutes, @minute + 1), 0) - 1 END,
            (NULLIF(CHARINDEX('1', @hours, @hour + 2), 0) - 1) * 60 + CHARINDEX('1', @minutes) - 1);

        -- Where a search forwards may stop. LW is never before the 26th, and day 32 leads to the next month.
        SELECT @months = REPLICATE(SUBSTRING(@one, 118, 12), 2),
            @days = CASE WHEN SUBSTRING(@one, 172, 1) = '0' THEN REPLICATE('1', 31)
                WHEN SUBSTRING(@one, 116, 2) = '00' THEN SUBSTRING(@one, 85, 31) ELSE SUBSTRING(@one, 85, 25) + '111111' END + '1';

        WHILE DATEDIFF(day, @first_day, @day) * @way <= @reach
        BEGIN
            IF SUBSTRING(@one, 117 + MONTH(@day), 1) = '0'
                SET @day = CASE WHEN @way < 0 THEN DATEADD(day, -DAY(@day), @day)
                    ELSE DATEADD(month, CHARINDEX('1', @months, MONTH(@day)) - MONTH(@day), DATEADD(day, 1 - DAY(@day), @day)) END;
            ELSE IF @time IS NULL OR tsks.fn_CronFits(@one, @day) = 0
            BEGIN
                SET @ahead = DATEADD(day, CASE WHEN @way < 0 THEN -1 ELSE CHARINDEX('1', @days, DAY(@day) + 1) - DAY(@day) END, @day);
                SET @day = CASE WHEN @way > 0 AND MONTH(@ahead) <> MONTH(@day) THEN DATEADD(day, 1 - DAY(@ahead), @ahead) ELSE @ahead END;
            END
            ELSE
            BEGIN
                SET @slot = DATEADD(minute, CASE WHEN @way > 0 THEN @time ELSE 1439 - @time END, CAST(@day AS datetime2(0)));
                IF @nearest IS NULL OR DATEDIFF(minute, @slot, @nearest) * @way > 0 SET @nearest = @slot;
                SET @reach = DATEDIFF(day, @first_day, @day) * @way;
                BREAK;
            END;
            SET @time = (CHARINDEX('1', @hours) - 1) * 60 + CHARINDEX('1', @minutes) - 1;
        END;
    END;
    RETURN @nearest;
END;
