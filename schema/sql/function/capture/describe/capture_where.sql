CREATE OR REPLACE FUNCTION pgcrier.where_type(type oid) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
    -- The built-in type as which entity.where sees a column; null if it sees the column's text. With any
    -- other type, the expression could pick up a cast that the type's owner has defined.
DECLARE
    base pg_type := pgcrier.base_type(type);
BEGIN
    RETURN CASE WHEN base.typnamespace = 'pg_catalog'::regnamespace AND base.typtype <> 'c' THEN format_type(base.oid, -1) END;
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_where_sql(spec jsonb, source regclass, columns jsonb, alias text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- SQL for whether entity.where holds for a row; null if there is none. A renamed column is shown
    -- to the expression under the name that it knows.
DECLARE
    shown text[];
BEGIN
    IF NOT spec ? 'filter' THEN
        RETURN NULL;
    END IF;
    shown := ARRAY(
        SELECT format('%s AS %I', coalesce(field || '::' || pgcrier.where_type(type), pgcrier.text_sql(field, type)), known)
        FROM jsonb_to_recordset(columns) AS c(name text, type oid, read_as text[]), unnest(read_as) known,
             pgcrier.field_sql(alias, name) field
        WHERE spec -> 'filter_columns' ? known);
    IF cardinality(shown) <> jsonb_array_length(spec -> 'filter_columns') THEN
        RAISE EXCEPTION '% has lost a column of entity.where', source USING ERRCODE = 'object_not_in_prerequisite_state';
    END IF;
    RETURN format('(SELECT (%s) IS TRUE FROM (SELECT %s) w)', spec ->> 'filter', array_to_string(shown, ', '));
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_parse_where(source regclass, written text) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC' SET DateStyle = 'ISO' SET IntervalStyle = 'postgres'
SET extra_float_digits = 1 SET standard_conforming_strings = on SET array_nulls = on SET quote_all_identifiers = off AS $$
    -- Has the server check entity.where on an empty model of the table, which is rolled back. Returns
    -- "filter", as the server spells the expression, and "filter_columns".
DECLARE
    model text := format('pg_temp.%I', (SELECT relname FROM pg_class WHERE oid = source));
    checked record;
    stranger text;
    parsed jsonb;
BEGIN
    EXECUTE format('CREATE TABLE %s (%s)', model, (
        SELECT string_agg(format('%I %s', attname, coalesce(pgcrier.where_type(atttypid), 'text')), ', ')
        FROM pg_attribute WHERE attrelid = source AND attnum > 0 AND NOT attisdropped));
    -- Unlike an index, a constraint that is not validated runs none of its functions.
    EXECUTE format(E'ALTER TABLE %s ADD CHECK ((%s\n)) NOT VALID', model, written);
    SELECT oid, pg_get_expr(conbin, conrelid) AS filter, coalesce(conkey, '{}') AS numbers INTO STRICT checked
    FROM pg_constraint WHERE conrelid = model::regclass;
    SELECT pg_describe_object(refclassid, refobjid, 0) INTO stranger FROM pg_depend
    WHERE classid = 'pg_constraint'::regclass AND objid = checked.oid AND refobjid >= 16384
      AND refclassid NOT IN ('pg_class'::regclass, 'pg_collation'::regclass);
    IF FOUND THEN
        RAISE EXCEPTION '% is not built in', stranger;
    ELSIF 0 >= ANY (checked.numbers) THEN
        RAISE EXCEPTION 'it may name only the table''s own columns';
    END IF;
    BEGIN
        EXECUTE format('CREATE INDEX ON %s ((1)) WHERE %s', model, checked.filter);
    EXCEPTION WHEN invalid_object_definition THEN
        RAISE EXCEPTION 'it must depend on the row alone, and not on the time, a setting or chance';
    END;
    parsed := jsonb_build_object('filter', checked.filter, 'filter_columns', ARRAY(
        SELECT attname FROM pg_attribute WHERE attrelid = model::regclass AND attnum = ANY (checked.numbers) ORDER BY attnum));
    RAISE SQLSTATE 'CR000';
EXCEPTION
    WHEN SQLSTATE 'CR000' THEN
        RETURN parsed;
    WHEN insufficient_privilege OR read_only_sql_transaction OR lock_not_available OR transaction_rollback THEN
        RAISE;
    WHEN OTHERS THEN
        RAISE EXCEPTION 'entity.where does not fit %: %', source, SQLERRM USING ERRCODE = 'invalid_table_definition';
END $$;
