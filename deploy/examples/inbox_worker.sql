-- A worker in SQL alone. It handles what is due, and returns: psql -f inbox_worker.sql
CREATE TABLE IF NOT EXISTS ledger (key text, aggregate text, payload jsonb, turn bigserial);

DO $$
DECLARE
    m record;
BEGIN
    LOOP
        SELECT * INTO m FROM pgcrier.inbox_claim('inbox', 1);
        EXIT WHEN NOT FOUND;
        COMMIT; -- so that the attempt counts even if this session dies
        BEGIN
            INSERT INTO ledger (key, aggregate, payload) VALUES (m.idempotency_key, m.aggregate_id, m.payload);
            PERFORM pgcrier.inbox_complete('inbox', m.id, m.claim_token);
        EXCEPTION WHEN OTHERS THEN
            PERFORM pgcrier.inbox_retry('inbox', m.id, m.claim_token, SQLSTATE);
        END;
        COMMIT;
    END LOOP;
END $$;
