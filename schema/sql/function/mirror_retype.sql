CREATE OR REPLACE FUNCTION pgcrier.mirror_retype(mirror regclass, types json)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '200ms' AS $$
    -- A column holds text while its rows are of two types. This gives it the latest event's type, once
    -- that changes no value: after every row has been written again, as by pgcrier verify --repair.
DECLARE
    c record;
    exact boolean;
BEGIN
    FOR c IN SELECT key AS name, format_type(base, -1) AS type
             FROM (SELECT key, atttypid, pgcrier.mirror_type(value) AS base
                   FROM json_each_text(types) JOIN pg_attribute ON attrelid = mirror AND attname = key
                   WHERE atttypid = ANY ('{text, text[], json, json[]}'::regtype[])
                     AND format_type(atttypid, NULL) <> value OFFSET 0) t
             WHERE pgcrier.mirror_wider(atttypid, base) = atttypid
               AND base <> ALL ('{bpchar, varchar, text, bpchar[], varchar[], bit, bit[]}'::regtype[]) LOOP
        BEGIN
            -- The same moment may be written in any zone.
            EXECUTE format($sql$
                SELECT NOT EXISTS (SELECT FROM %s WHERE NOT (
                    %2$I::%3$s::text = %2$I::text OR to_json(%2$I::%3$s) #>> '{}' = to_json(%2$I) #>> '{}'
                    OR $1 AND %2$I::text ~ '\d[+-]\d\d:\d\d'))
            $sql$, mirror, c.name, c.type) INTO exact USING c.type ~ 'with time zone';
            IF exact THEN
                EXECUTE format('ALTER TABLE %s ALTER %2$I TYPE %3$s USING %2$I::%3$s', mirror, c.name, c.type);
            END IF;
        EXCEPTION WHEN data_exception OR feature_not_supported OR syntax_error_or_access_rule_violation THEN
            NULL; -- Some row is still of the other type, or a view or an index needs the text.
        END;
    END LOOP;
END $$;
