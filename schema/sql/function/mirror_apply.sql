CREATE OR REPLACE FUNCTION pgcrier.mirror_apply(mirror regclass, deleted regclass, renumbered regclass,
                                                ids text[], sequences bigint[], times bigint[],
                                                states text[], texts text[], members text[], kinds text,
                                                cells text[], hopeful boolean)
RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Applies one event for each of the entities: its new state, or null for a delete. A column that the
    -- state lacks becomes null, and one that "texts" names is taken from there. An event does nothing
    -- unless its sequence is above the last of its entity, nor if pgcrier.mirror_renumber() has outdated it.
    --
    -- If there are "members", the states are empty and their values are in "cells": all those of the first
    -- member, then of the second, and so on. See pgcrier.mirror_cell() for the kinds, a letter for each.
    --
    -- With "hopeful" it first tries a plain INSERT, which is faster. It returns whether that has worked.
DECLARE
    as_text text[] := ARRAY(SELECT DISTINCT json_object_keys(t::json) FROM unnest(array_remove(texts, NULL)) t);
    outdating boolean;
    names text;
    fresh text;
    updates text;
    unpacked text;
    insertion text;
    culprit text;
    broken text;
BEGIN
    SELECT string_agg(format(', %I', attname), ''), string_agg(format(', %1$I = excluded.%1$I', attname), ''),
           string_agg(CASE WHEN place IS NOT NULL
                           THEN ', ' || pgcrier.mirror_cell('e.cell' || place, substr(kinds, place, 1), atttypid)
                           WHEN cardinality(members) > 0 THEN ', NULL'
                           WHEN attname = ANY (as_text)
                           THEN format(', coalesce((e.texts ->> %1$L)::%2$s, (e.whole).%1$I)', attname,
                                       format_type(atttypid, -1))
                           ELSE format(', (e.whole).%I', attname) END, ''),
           string_agg(', unnest(cells[' || (place - 1) * cardinality(ids) + 1 || ':' || place * cardinality(ids)
                      || ']) AS cell' || place, '')
    INTO names, updates, fresh, unpacked
    FROM pg_attribute, array_position(members, attname::text COLLATE "default") AS place
    WHERE attrelid = mirror AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
      AND attname NOT IN ('pgcrier_entity_id', 'pgcrier_sequence');
    EXECUTE format('SELECT EXISTS (SELECT FROM %s WHERE outdated_through IS NOT NULL)', renumbered) INTO outdating;
    IF outdating THEN
        EXECUTE format($sql$
            SELECT ARRAY(SELECT CASE WHEN time BETWEEN 1 AND (SELECT outdated_through FROM %s r WHERE r.entity_id = e.id)
                                     THEN NULL ELSE sequence END
                         FROM unnest($1, $2, $3) AS e(id, sequence, time))
        $sql$, renumbered) INTO sequences USING ids, sequences, times;
    END IF;
    IF array_position(states, NULL) IS NOT NULL THEN
        EXECUTE format($sql$
            WITH gone AS (
                INSERT INTO %2$s AS d SELECT id, sequence FROM unnest($1, $2, $3) AS e(id, sequence, state)
                    WHERE state IS NULL AND sequence IS NOT NULL
                ON CONFLICT (entity_id) DO UPDATE SET sequence = excluded.sequence WHERE d.sequence < excluded.sequence
                RETURNING *)
            DELETE FROM %1$s WHERE pgcrier_entity_id = ANY (ARRAY(SELECT (
                SELECT m.pgcrier_entity_id FROM %1$s m
                    WHERE m.pgcrier_entity_id = gone.entity_id AND m.pgcrier_sequence < gone.sequence) FROM gone))
        $sql$, mirror, deleted) USING ids, sequences, states;
    END IF;
    -- In a select list unnest() streams. The planner copies a parameter for each mention, so $5 has one.
    insertion := format($sql$
        INSERT INTO %1$s AS m (pgcrier_entity_id, pgcrier_sequence %3$s)
        SELECT e.id, e.sequence %4$s FROM (
            SELECT e.* %6$s
            FROM (SELECT unnest($1) AS id, unnest($2) AS sequence, unnest($3) AS state, unnest($4)::json AS texts %5$s
                  FROM (SELECT $5 AS cells OFFSET 0) given) e
            WHERE CASE WHEN state IS NULL OR sequence IS NULL THEN false WHEN NOT EXISTS (TABLE %2$s) THEN true
                       ELSE coalesce(sequence > (SELECT d.sequence FROM %2$s d
                           WHERE d.entity_id = e.id), true) END OFFSET 0) e
    $sql$, mirror, deleted, names, fresh, unpacked,
    CASE WHEN cardinality(members) = 0 THEN format(', json_populate_record(NULL::%s, state::json) AS whole', mirror) END);
    IF hopeful THEN
        BEGIN
            EXECUTE insertion USING ids, sequences, states, texts, cells;
            RETURN true;
        EXCEPTION WHEN unique_violation THEN
        END;
    END IF;
    EXECUTE insertion || format($sql$
        ON CONFLICT (pgcrier_entity_id) DO UPDATE SET pgcrier_sequence = excluded.pgcrier_sequence %s
        WHERE m.pgcrier_sequence < excluded.pgcrier_sequence
    $sql$, updates) USING ids, sequences, states, texts, cells;
    RETURN false;
EXCEPTION WHEN data_exception OR integrity_constraint_violation OR program_limit_exceeded THEN
    -- PostgreSQL's own message would quote the value.
    GET STACKED DIAGNOSTICS culprit = COLUMN_NAME, broken = CONSTRAINT_NAME;
    IF cardinality(ids) = 1 AND cardinality(members) = 0 THEN
        culprit := CASE WHEN culprit <> '' THEN format('"%s"', culprit)
                        ELSE pgcrier.mirror_blame(mirror, states[1]::json, texts[1]::json, broken) END;
    END IF;
    IF nullif(culprit, '') IS NULL THEN
        RAISE;
    END IF;
    RAISE EXCEPTION 'column % does not take its value (SQLSTATE %)', culprit,
        SQLSTATE || coalesce(', constraint ' || nullif(broken, ''), '') USING ERRCODE = 'CR003';
END $$;
