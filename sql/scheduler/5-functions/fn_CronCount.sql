-- How many slots a calendar has from its slot @first to its slot @last. It goes by days, not by slots.
CREATE FUNCTION tsks.fn_CronCount (@calendar varchar(1720), @first datetime2(0), @last datetime2(0))
RETURNS bigint
AS
BEGIN
    IF @first = @last RETURN 1;
    DECLARE @day date = CAST(@first AS date), @slots bigint = 0, @place int, @fitting varchar(1720), @from int, @to int,
        @whole varchar(1720), @in_day int;

    WHILE @day <= CAST(@last AS date)
    BEGIN
        SELECT @fitting = '', @place = 1,
            @from = CASE WHEN @day = CAST(@first AS date) THEN DATEPART(hour, @first) * 60 + DATEPART(minute, @first) ELSE 0 END,
            @to = CASE WHEN @day = CAST(@last AS date) THEN DATEPART(hour, @last) * 60 + DATEPART(minute, @last) ELSE 1439 END;
        WHILE @place < LEN(@calendar)
        BEGIN
            IF tsks.fn_CronFits(SUBSTRING(@calendar, @place, 172), @day) = 1 SET @fitting += SUBSTRING(@calendar, @place, 84);
            SET @place += 172;
        END;

        IF LEN(@fitting) > 0
        BEGIN
            -- A whole day that is like the last one counted has as many. Two expressions may share a minute.
            IF @whole IS NULL OR @whole <> @fitting OR @to < 1439
            BEGIN
                WITH digits AS (SELECT n FROM (VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)) AS digits (n)),
                sixty AS (SELECT tens.n * 10 + ones.n AS n FROM digits AS tens, digits AS ones WHERE tens.n < 6)
                SELECT @in_day = COUNT(DISTINCT h.n * 60 + m.n)
                FROM digits AS e
                JOIN sixty AS h ON h.n < 24 AND SUBSTRING(@fitting, e.n * 84 + 61 + h.n, 1) = '1'
                JOIN sixty AS m ON SUBSTRING(@fitting, e.n * 84 + 1 + m.n, 1) = '1'
                WHERE e.n * 84 < LEN(@fitting) AND h.n * 60 + m.n BETWEEN @from AND @to;
            END;
            SELECT @slots += @in_day, @whole = CASE WHEN @from = 0 THEN @fitting END;
        END;
        SET @day = DATEADD(day, 1, @day);
    END;
    RETURN @slots;
END;
