CREATE OR REPLACE FUNCTION pgcrier.mirror_type(declared text) RETURNS regtype
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- The built-in type that an event names, or else null. Only text that has passed this may stand for
    -- a type in a statement.
BEGIN
    RETURN CASE WHEN declared ~ '^[a-z][a-z0-9_ ]{1,30}(\(\d{1,8}(,-?\d{1,4})?\))?[a-z ]{0,30}(\[\])?$' THEN (
        SELECT t.oid FROM pg_type t JOIN pg_type element
            ON element.oid = CASE t.typcategory WHEN 'A' THEN t.typelem ELSE t.oid END
        WHERE t.oid = to_regtype(declared) AND t.typnamespace = 'pg_catalog'::regnamespace
          AND element.typtype IN ('b', 'r', 'm') AND element.typname !~ '^(reg|pg_(?!lsn|snapshot))') END;
EXCEPTION WHEN syntax_error OR data_exception OR feature_not_supported THEN
    RETURN NULL;
END $$;
