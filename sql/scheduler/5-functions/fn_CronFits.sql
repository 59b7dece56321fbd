-- Whether one expression of a calendar fires on @day.
CREATE FUNCTION tsks.fn_CronFits (@one varchar(172), @day date)
RETURNS bit
AS
BEGIN
    IF SUBSTRING(@one, 117 + MONTH(@day), 1) = '0' RETURN 0;

    -- Counted from a Monday, since DATEPART's weekday depends on DATEFIRST.
    DECLARE @number int = DAY(@day), @weekday int = (DATEDIFF(day, CAST('00010101' AS date), @day) + 1) % 7, @fits int = 0;
    DECLARE @days_left int = DATEDIFF(day, @day, DATEADD(month, 1, DATEADD(day, 1 - @number, @day))) - 1;

    IF SUBSTRING(@one, 84 + @number, 1) = '1' OR SUBSTRING(@one, 116, 1) = '1' AND @days_left = 0
        OR SUBSTRING(@one, 117, 1) = '1' AND (@weekday BETWEEN 1 AND 4 AND @days_left = 0 OR @weekday = 5 AND @days_left <= 2)
        SET @fits = 1;
    IF SUBSTRING(@one, 130 + @weekday * 6 + (@number - 1) / 7, 1) = '1' OR SUBSTRING(@one, 135 + @weekday * 6, 1) = '1' AND @days_left < 7
        SET @fits += 1;
    RETURN CASE WHEN @fits = 2 OR @fits = 1 AND SUBSTRING(@one, 172, 1) = '0' THEN 1 ELSE 0 END;
END;
