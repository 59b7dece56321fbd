SELECT DB_NAME() AS name, OBJECT_ID(N'tsks.tsksx_task_scheduler') AS task_table,
    COL_LENGTH(N'tsks.tsksx_task_scheduler', N'tsksx_cron') AS cron_column;

-- An original installation's log has three known columns. Its key and date are found here.
SELECT c.name, TYPE_NAME(c.system_type_id) AS type, c.is_identity,
    (SELECT COUNT(*) FROM sys.index_columns AS k
     WHERE k.object_id = c.object_id AND k.column_id = c.column_id AND k.key_ordinal = 1) AS leads_index,
    (SELECT COUNT(*) FROM sys.index_columns AS k
     JOIN sys.indexes AS i ON i.object_id = k.object_id AND i.index_id = k.index_id
     WHERE k.object_id = c.object_id AND k.column_id = c.column_id AND k.key_ordinal = 1 AND i.is_primary_key = 1) AS leads_primary_key
FROM sys.columns AS c
WHERE c.object_id = OBJECT_ID(N'tsks.tsklg_task_scheduler_log')
ORDER BY c.column_id;
