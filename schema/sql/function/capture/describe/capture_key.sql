CREATE OR REPLACE FUNCTION pgcrier.capture_tracked(spec jsonb, source regclass) RETURNS integer[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- The numbers of the columns that the settings name, with a null for one that is gone. A column
    -- is followed through a rename by its number, which a restore may change.
BEGIN
    RETURN ARRAY(
        SELECT coalesce(
            (SELECT n FROM CAST(spec -> 'numbers' ->> name AS int2) n
             WHERE source = (spec ->> 'oid')::oid AND has_column_privilege(source, n, 'SELECT') IS NOT NULL),
            (SELECT attnum FROM pg_attribute WHERE attrelid = source AND attname = name))
        FROM jsonb_array_elements_text(spec -> 'tracked') name);
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_key(spec jsonb, source regclass) RETURNS integer[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- The numbers of the key's columns: those of entity.key, or of the primary key. Null unless every
    -- row has a key of its own after each single change, which a deferrable constraint does not ensure.
DECLARE
    declared integer[] := nullif(pgcrier.capture_tracked(spec, source), '{}');
BEGIN
    IF spec ? 'copy' THEN
        RETURN nullif(declared[1:1], '{NULL}');
    END IF;
    RETURN (SELECT key FROM pg_index, CAST(indkey[0:indnkeyatts - 1] AS integer[]) indexed,
                 coalesce(declared, CASE WHEN indisprimary THEN indexed END) key
            WHERE indrelid = source AND indisunique AND indimmediate AND indpred IS NULL
              AND (indisvalid OR indisprimary) AND indexed <@ key AND pg_get_indexdef(indexrelid) IS NOT NULL
              AND key <@ ARRAY(SELECT attnum::integer FROM pg_attribute
                               WHERE attrelid = source AND attnotnull AND NOT attisdropped)
            LIMIT 1);
END $$;
