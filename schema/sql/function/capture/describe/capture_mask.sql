CREATE OR REPLACE FUNCTION pgcrier.capture_hmac(key_id text, value text) RETURNS text
LANGUAGE plpgsql STABLE STRICT AS $$
    -- HMAC-SHA256 in hex. The key stays a column inside this query: as a variable or a constant it
    -- would be in a plan, which any session can have printed. The caller pins the search path.
DECLARE
    masked text;
BEGIN
    SELECT encode(sha256(outer_pad || sha256(inner_pad || convert_to(value, 'UTF8'))), 'hex') INTO masked
    FROM pgcrier_capture.mask_key WHERE id = key_id;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'the key for entity.mask is missing, or is newer than the transaction'
            USING ERRCODE = 'object_not_in_prerequisite_state';
    END IF;
    RETURN masked;
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_value_sql(spec jsonb, value text, type oid, mask text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- SQL for a column as it is published, which to_json() can be given. Nothing else puts a value
    -- into a state, a route or a header.
BEGIN
    IF mask IS NULL THEN
        RETURN pgcrier.json_sql(value, type);
    ELSIF mask = 'hmac' THEN
        RETURN format('pgcrier.capture_hmac(%L, %s)', spec ->> 'mask_key', pgcrier.text_sql(value, type));
    END IF;
    RETURN format('CASE WHEN num_nulls(%s) = 0 THEN ''***'' END', value);
END $$;
