CREATE OR REPLACE FUNCTION pgcrier.cron_parse(expression text) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    -- The one parser: five bit masks, for minute, hour, day, month and weekday (0 is Sunday). A day
    -- field that is * gives 0. A sixth number is 1 if the minute or the hour begins with *. It refuses
    -- an expression that is malformed or can never match.
DECLARE
    titles constant text[] := ARRAY['minute', 'hour', 'day of the month', 'month', 'day of the week'];
    lows constant int[] := ARRAY[0, 0, 1, 1, 0];
    highs constant int[] := ARRAY[59, 23, 31, 12, 7];
    names constant text[] := ARRAY['', '', '', 'jan feb mar apr may jun jul aug sep oct nov dec',
        'sun mon tue wed thu fri sat'];
    nicknames constant jsonb := '{"@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *", "@monthly": "0 0 1 * *",
        "@weekly": "0 0 * * 0", "@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@hourly": "0 * * * *"}';
    written constant text := lower(btrim(left(expression, 1001), E' \t\r\n'));
    fields text[] := regexp_split_to_array(coalesce(nicknames ->> written, written), '\s+');
    masks bigint[] := ARRAY[0, 0, 0, 0, 0];
    item text;
    part text[];
    ends int[];
BEGIN
    IF cardinality(fields) <> 5 OR length(expression) > 1000 THEN
        RAISE EXCEPTION 'a cron expression has five fields (minute, hour, day, month, weekday) '
            'and at most 1000 characters; or it is @hourly, @daily, @weekly, @monthly or @yearly'
            USING ERRCODE = 'CR004';
    END IF;
    FOR f IN 1..5 LOOP
        CONTINUE WHEN f IN (3, 5) AND fields[f] = '*';
        FOREACH item IN ARRAY string_to_array(fields[f], ',') LOOP
            part := regexp_match(item, '^(?:(\*)|([0-9]{1,4}|[a-z]{3})(?:-([0-9]{1,4}|[a-z]{3}))?)(?:/([0-9]{1,4}))?$');
            FOR e IN 1..2 LOOP
                ends[e] := CASE WHEN part[e + 1] ~ '^[0-9]' THEN part[e + 1]::int
                                WHEN part[e + 1] IS NOT NULL
                                    THEN coalesce(nullif(strpos(names[f], part[e + 1]), 0) / 4 + lows[f], -1) END;
            END LOOP;
            -- Sunday ends the week as well as starting it.
            IF f = 5 AND part[3] = 'sun' AND ends[1] > 0 THEN
                ends[2] := 7;
            END IF;
            -- A step without an end runs to the field's last value.
            ends := ARRAY[coalesce(ends[1], lows[f]), coalesce(ends[2],
                CASE WHEN part[1] IS NOT NULL OR part[4] IS NOT NULL THEN greatest(highs[f] - (f = 5)::int, ends[1])
                    ELSE ends[1] END)];
            IF part IS NULL OR least(ends[1], ends[2]) < lows[f] OR greatest(ends[1], ends[2]) > highs[f] THEN
                RAISE EXCEPTION 'the % cannot be "%": it takes *, % to %, ranges, lists and steps', titles[f], item,
                    lows[f], highs[f]
                    USING ERRCODE = 'CR004';
            ELSIF ends[1] > ends[2] OR part[4]::int = 0 THEN
                RAISE EXCEPTION 'the % cannot be "%": a range must rise, and a step must be above 0', titles[f], item
                    USING ERRCODE = 'CR004';
            END IF;
            FOR n IN ends[1]..ends[2] BY coalesce(part[4]::int, 1) LOOP
                masks[f] := masks[f] | (1::bigint << CASE f WHEN 5 THEN n % 7 ELSE n END);
            END LOOP;
        END LOOP;
    END LOOP;
    IF masks[3] <> 0 AND masks[5] = 0 AND NOT EXISTS (
        SELECT FROM unnest(ARRAY[31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]) WITH ORDINALITY AS m(days, month)
        WHERE masks[4] >> month::int & 1 = 1 AND masks[3] & (2::bigint << days) - 1 <> 0) THEN
        RAISE EXCEPTION '"%" never fires: none of its months has such a day', expression USING ERRCODE = 'CR004';
    END IF;
    RETURN masks || (fields[1] ^@ '*' OR fields[2] ^@ '*')::int::bigint;
END $$;
