CREATE OR REPLACE FUNCTION pgcrier.schedule_try(job pgcrier.schedule) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Inserts the schedule's event with the caller's rights, and takes it back.
BEGIN
    PERFORM pgcrier.schedule_emit(job.outbox, ARRAY[job]);
    RAISE SQLSTATE 'CR000';
EXCEPTION WHEN SQLSTATE 'CR000' THEN
    NULL;
WHEN data_exception OR integrity_constraint_violation OR undefined_column OR syntax_error THEN
    RAISE EXCEPTION 'the event does not fit %: %', job.outbox, SQLERRM USING ERRCODE = 'CR004';
END $$;
