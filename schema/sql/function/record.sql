CREATE OR REPLACE FUNCTION pgcrier.record(outbox regclass, change_type text, state jsonb,
                                          correlation_id uuid DEFAULT NULL)
RETURNS integer LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC' SET DateStyle = 'ISO'
SET IntervalStyle = 'postgres' SET extra_float_digits = 1 SET bytea_output = 'hex' AS $$
    -- Records a change in the caller's transaction: numbers the entity's next version in the source
    -- table, writes the outbox row, and returns the version. Writers of one entity take turns.
DECLARE
    mapping jsonb := pgcrier.mapping_of(outbox);
    source text := mapping ->> 'source_table';
    key text[] := ARRAY(SELECT json_array_elements_text((mapping ->> 'source_key')::json));
    prefixed jsonb := (SELECT jsonb_object_agg('state_' || k, v) FROM jsonb_each(state) AS s(k, v));
    missing text := (SELECT min(k) FROM unnest(key) k WHERE prefixed ->> k IS NULL);
    version integer;
BEGIN
    IF source IS NULL THEN
        RAISE EXCEPTION '% has no source table', outbox
            USING ERRCODE = 'object_not_in_prerequisite_state', HINT = 'set entity.source_table';
    ELSIF missing IS NOT NULL THEN
        RAISE EXCEPTION 'the state lacks its key, "%"', substr(missing, 7)
            USING ERRCODE = 'not_null_violation';
    ELSIF (lower(change_type) IN ('created', 'updated', 'deleted', 'insert', 'update', 'delete'))
          IS NOT TRUE THEN
        RAISE EXCEPTION 'the change type must be Created, Updated or Deleted'
            USING ERRCODE = 'invalid_parameter_value';
    END IF;
    EXECUTE format($sql$
        WITH r AS (
            SELECT * FROM jsonb_populate_record(NULL::%1$s, $1)
        ), numbered AS (
            INSERT INTO %2$s AS s (%3$s) SELECT %3$s FROM r
            ON CONFLICT (%3$s) DO UPDATE SET version = s.version + 1, updated_at = now()
            RETURNING version
        ), written AS (
            INSERT INTO %1$s (entity_id, change_type, version, correlation_id, %5$s)
            SELECT %4$s, $2, numbered.version, coalesce($3, gen_random_uuid()), %5$s FROM r, numbered
        )
        SELECT version FROM numbered
    $sql$, outbox, source, (SELECT string_agg(quote_ident(k), ', ') FROM unnest(key) k),
           pgcrier.entity_id_sql(key),
           (SELECT string_agg(quote_ident(k), ', ') FROM jsonb_object_keys(prefixed) k))
    INTO version USING prefixed, change_type, correlation_id;
    RETURN version;
END $$;
