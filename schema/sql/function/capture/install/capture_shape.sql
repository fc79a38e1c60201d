CREATE OR REPLACE FUNCTION pgcrier.capture_details(spec jsonb, source regclass, layout jsonb) RETURNS text
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC' SET DateStyle = 'ISO' AS $$
    -- What Debezium's envelope tells of a table besides its types, as compact JSON: the columns of the
    -- "key", those that are "required", their "defaults" as SQL, and the labels of "enums". A default
    -- that is drawn or generated is empty.
    SELECT json_strip_nulls(json_build_object(
        'key', jsonb_path_query_array(layout -> 'key', '$[*].name'),
        'required', json_agg(name ORDER BY number) FILTER (WHERE attnotnull),
        'defaults', json_object_agg(name, CASE WHEN attidentity <> '' OR attgenerated <> '' OR written ~ 'nextval\(' THEN '' ELSE written END
                                    ORDER BY number) FILTER (WHERE attnotnull AND (atthasdef OR attidentity <> '')),
        'enums', json_object_agg(name, labels ORDER BY number) FILTER (WHERE labels IS NOT NULL)))::text
    FROM pgcrier.capture_columns_now(spec, source) JOIN pg_attribute ON attrelid = source AND attnum = number, LATERAL (
        SELECT (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = source AND adnum = number),
               (SELECT string_agg(enumlabel, ',' ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = type)) x(written, labels)
    WHERE published AND mask IS NULL
$$;
CREATE OR REPLACE FUNCTION pgcrier.capture_store_shape(types text, details text) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Returns the shape's id. A schema that is restored without its rows gets the same.
DECLARE
    hash bigint := ('x' || left(encode(sha256(convert_to(types || details, 'UTF8')), 'hex'), 16))::bit(64)::bigint;
BEGIN
    INSERT INTO pgcrier.shape VALUES (hash, types, details) ON CONFLICT DO NOTHING;
    RETURN hash;
END $$;
