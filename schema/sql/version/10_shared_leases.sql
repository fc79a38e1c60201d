-- One lease for outboxes and consumers.
DROP FUNCTION IF EXISTS pgcrier.acquire(regclass, text, boolean, bigint, jsonb, boolean, boolean),
                        pgcrier.is_vacant(pgcrier.lease, text);

-- With this index a change of owner or epoch counts as a change of key, so pgcrier.fence() keeps a
-- successor waiting with a lock that is too weak to hold up a renewal.
CREATE UNIQUE INDEX ON pgcrier.lease (outbox, epoch, owner);
