CREATE OR REPLACE FUNCTION pgcrier.capture_store_key(key_id text, secret text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = warning
SET standard_conforming_strings = on AS $$
    -- Stores the key of entity.mask, as the two pads of HMAC, where only the owner of the captures can
    -- read it. Its id is the start of the SHA-256 of "pgcrier" and the key.
DECLARE
    key bytea := convert_to(rtrim(secret, E'\r\n'), 'UTF8');
    given record;
BEGIN
    -- psql passes the file on with its byte-order mark.
    key := CASE WHEN substr(key, 1, 3) = '\xefbbbf' THEN substr(key, 4) ELSE key END;
    IF left(encode(sha256('pgcrier' || key), 'hex'), 16) <> key_id THEN
        RAISE EXCEPTION 'mask_key_file has changed since the migration was planned' USING ERRCODE = 'invalid_table_definition';
    END IF;
    PERFORM pgcrier.capture_make_schema();
    IF to_regclass('pgcrier_capture.mask_key') IS NULL THEN
        CREATE TABLE pgcrier_capture.mask_key (id text PRIMARY KEY, inner_pad bytea NOT NULL, outer_pad bytea NOT NULL);
        EXECUTE format('ALTER TABLE pgcrier_capture.mask_key OWNER TO %s',
                       (SELECT nspowner::regrole FROM pg_namespace WHERE nspname = 'pgcrier_capture'));
    END IF;
    FOR given IN SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role
                 FROM pg_class, aclexplode(relacl) WHERE oid = 'pgcrier_capture.mask_key'::regclass AND grantee <> relowner LOOP
        EXECUTE format('REVOKE ALL ON pgcrier_capture.mask_key FROM %s CASCADE', given.role);
    END LOOP;
    key := CASE WHEN length(key) > 64 THEN sha256(key) ELSE key END;
    INSERT INTO pgcrier_capture.mask_key
    SELECT key_id, string_agg(set_byte('\x00', 0, byte # 54), '' ORDER BY n), string_agg(set_byte('\x00', 0, byte # 92), '' ORDER BY n)
    FROM generate_series(0, 63) n, LATERAL (SELECT CASE WHEN n < length(key) THEN get_byte(key, n) ELSE 0 END) b(byte)
    ON CONFLICT DO NOTHING;
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_drop_key(key_id text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Deletes a key, unless a capture still uses it.
BEGIN
    IF key_id IS NOT NULL AND to_regclass('pgcrier_capture.mask_key') IS NOT NULL THEN
        DELETE FROM pgcrier_capture.mask_key WHERE id = key_id AND NOT EXISTS (SELECT FROM pgcrier.capture WHERE spec ->> 'mask_key' = key_id);
    END IF;
END $$;
