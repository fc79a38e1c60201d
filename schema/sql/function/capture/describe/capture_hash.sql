CREATE OR REPLACE FUNCTION pgcrier.capture_catalog_hash(relations regclass[]) RETURNS bigint
LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    -- Changes with the columns, unique indexes and marked columns of these tables and composite
    -- types. Being volatile, it takes a snapshot that is newer than the caller's locks.
BEGIN
    IF pgcrier.is_outdated(relations) THEN
        RAISE EXCEPTION 'the table has changed since the transaction began';
    END IF;
    RETURN (SELECT bit_xor(hashtextextended(part, place))
            FROM unnest(relations) WITH ORDINALITY AS r(relation, place), LATERAL (
                SELECT concat_ws(' ', attnum, attname, atttypid, atttypmod, attnotnull, attinhcount)
                FROM pg_attribute WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped
                UNION
                SELECT concat_ws(' ', indkey, indnkeyatts, indisprimary) FROM pg_index
                WHERE indrelid = relation AND indisunique AND indimmediate AND indpred IS NULL
                  AND (indisvalid OR indisprimary)
                UNION
                SELECT concat_ws(' ', stxname, d.refobjsubid) FROM pg_statistic_ext s
                JOIN pg_depend d ON d.classid = 'pg_statistic_ext'::regclass AND d.objid = s.oid
                WHERE stxrelid = relation AND stxnamespace = 'pgcrier'::regnamespace AND d.refobjsubid > 0
            ) p(part));
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_hash(VARIADIC relations regclass[]) RETURNS bigint
LANGUAGE plpgsql IMMUTABLE AS $$
    -- The same, labelled immutable on purpose. The planner calls it once and keeps the answer in the
    -- caller's plan, and it drops a plan when a table changes that a regclass constant in it names.
BEGIN
    RETURN pgcrier.capture_catalog_hash(relations);
END $$;
