CREATE OR REPLACE FUNCTION pgcrier.mirror_wider(a regtype, b regtype) RETURNS regtype
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- A type that holds the values of both without rounding, whichever came first, so that partitions
    -- may be read in any order. Failing all else that is text, which holds each value's JSON form.
DECLARE
    ladders constant regtype[] := '{{int2, int4, int8, numeric}, {float4, float8, NULL, NULL},
        {bpchar, varchar, text, NULL}, {jsonb, json, NULL, NULL}, {bit, varbit, NULL, NULL}}';
    ladder regtype[];
    elements regtype[] := ARRAY(SELECT typelem FROM unnest(ARRAY[a, b]) t JOIN pg_type ON oid = t AND typcategory = 'A');
BEGIN
    IF a = b THEN
        RETURN a;
    ELSIF cardinality(elements) = 2 THEN
        RETURN (SELECT typarray FROM pg_type WHERE oid = pgcrier.mirror_wider(elements[1], elements[2]));
    END IF;
    FOREACH ladder SLICE 1 IN ARRAY ladders LOOP
        IF a = ANY (ladder) AND b = ANY (ladder) THEN
            RETURN ladder[greatest(array_position(ladder, a), array_position(ladder, b))];
        END IF;
    END LOOP;
    RETURN 'text';
END $$;
