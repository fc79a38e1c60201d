-- No table changes. Schedules fire in batches, which this function's successor takes.
DROP FUNCTION IF EXISTS pgcrier.schedule_emit(pgcrier.schedule, timestamptz);
