CREATE OR REPLACE FUNCTION pgcrier.health(name text, exact_up_to bigint, lock_wait_ms integer,
    OUT "table" text, OUT owner text, OUT paused boolean, OUT wake text, OUT pending bigint,
    OUT processing bigint, OUT failed bigint, OUT quarantined bigint, OUT estimated boolean,
    OUT oldest_pending_seconds float8, OUT newest_id bigint, OUT cause text, OUT stalled_since timestamptz,
    OUT condition text, OUT capture text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET lock_timeout = 0 AS $$
    -- How the outbox of that qualified name is doing. It does not fail for anything that is wrong with
    -- that outbox: figures that cannot be had are null. "cause" says why rows are not moving, and
    -- "condition" is one word for the kind of cause. "capture" says why a captured table's changes may be
    -- missing, also while something else is the cause.
DECLARE
    parts text[] := parse_ident(name);
    target regclass := (SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
                        WHERE nspname = parts[1]::name AND relname = parts[2]::name);
    o record;
    fault record;
    seen record;
    held record;
    capture_kind text;
    gap_since timestamptz;
    overdue timestamptz;
BEGIN
    "table" := format('%I.%I', parts[1], parts[2]);
    SELECT * INTO o FROM pgcrier.outbox JOIN pgcrier.lease USING (outbox) WHERE outbox = target;
    SELECT * INTO fault FROM pgcrier.fault_of(
        format('"%s"."%s"', replace(parts[1], '"', '""'), replace(parts[2], '"', '""')), '');
    paused := o.paused_at IS NOT NULL;
    IF o.outbox IS NULL THEN
        condition := CASE WHEN fault.cause IS NULL THEN 'unknown' ELSE 'stalled' END;
        cause := coalesce(fault.cause, CASE WHEN target IS NULL THEN 'the table does not exist'
                                            ELSE 'it is not an outbox yet; pgcrier migrate makes it one' END);
        stalled_since := coalesce(fault.since, now());
        RETURN;
    END IF;

    SELECT coalesce(sum(cardinality(ids)), 0) INTO processing FROM pgcrier.claim WHERE outbox = target;
    SELECT count(next_try_at) AS failed, count(*) - count(next_try_at) AS quarantined, min(failed_at) AS since
    INTO held FROM pgcrier.failure WHERE outbox = target AND CASE WHEN next_try_at <= now()
        THEN row_id NOT IN (SELECT unnest(ids) FROM pgcrier.claim WHERE outbox = target) ELSE true END;
    SELECT min(next_at) INTO overdue FROM pgcrier.schedule WHERE outbox = target AND last_error IS NOT NULL;
    PERFORM set_config('lock_timeout', lock_wait_ms::text, true);
    seen := pgcrier.measure(target, exact_up_to);
    BEGIN
        SELECT * INTO capture_kind, capture, gap_since FROM pgcrier.capture_health(target);
    EXCEPTION WHEN OTHERS THEN
        capture_kind := 'broken';
        capture := format('its capture cannot be checked: %s', SQLERRM);
    END;

    owner := CASE WHEN pgcrier.is_alive(o.owner, o.watched, o.expires_at) THEN o.owner END;
    wake := CASE WHEN owner IS NOT NULL THEN o.wake END;
    failed := held.failed;
    quarantined := held.quarantined;
    estimated := seen.estimated;
    pending := CASE WHEN seen.error IS NULL THEN greatest(0, seen.undelivered - processing - failed - quarantined) END;
    oldest_pending_seconds := CASE WHEN seen.undelivered = 0 THEN 0 WHEN isfinite(seen.oldest)
        THEN greatest(0, round(extract(epoch FROM now() - seen.oldest), 3)) END;
    newest_id := seen.newest;
    SELECT c.condition, c.cause, c.since INTO condition, cause, stalled_since FROM (VALUES
        (paused, 'paused', 'it is paused; pgcrier resume lets it go on', o.paused_at),
        (owner IS NULL AND fault.cause IS NOT NULL, 'stalled', fault.cause, fault.since),
        (owner IS NOT NULL AND o.trouble IS NOT NULL, 'stalled', o.trouble, o.trouble_since),
        (owner IS NULL AND o.trouble IS NOT NULL AND o.trouble_seen_at > now() - interval '15s', 'stalled',
         o.trouble, o.trouble_since),
        (seen.error IS NOT NULL, CASE WHEN seen.locked THEN 'locked' ELSE 'unreadable' END, seen.error, now()),
        (capture IS NOT NULL, capture_kind, capture, coalesce(gap_since, now())),
        (owner IS NULL, 'unowned', 'no sidecar holds its lease; start pgcrier run, or read its log',
         coalesce(least(o.expires_at, seen.oldest), now())),
        (quarantined > 0, 'quarantined',
         'rows are quarantined; pgcrier quarantine retry or discard lets their keys go on', held.since),
        (failed > 0, 'retrying', 'rows have failed, and will be tried again', held.since),
        -- An owner takes up to 20 s to report a stall, and owners may keep changing sooner than that.
        (o.unproved_since < now() - interval '25s' AND pending + processing > 0, 'stalled',
         'rows have not moved under the last few owners; their logs may say why', o.unproved_since),
        (overdue IS NOT NULL, 'schedule', 'a schedule cannot fire; pgcrier schedule list says why', overdue)
    ) AS c(applies, condition, cause, since) WHERE c.applies LIMIT 1;
END $$;
