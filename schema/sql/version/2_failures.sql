CREATE TABLE pgcrier.failure (
    outbox      regclass REFERENCES pgcrier.outbox ON DELETE CASCADE,
    row_id      bigint,
    event_id    uuid,
    lane        bigint,      -- a hash of topic and key; later rows in the same lane wait
    topic       text,
    key         text,
    attempts    integer NOT NULL,
    next_try_at timestamptz, -- null: quarantined
    tag         text NOT NULL,
    error       text NOT NULL,
    failed_at   timestamptz NOT NULL DEFAULT now(),
    announced   boolean NOT NULL DEFAULT false, -- on the dead-letter topic
    PRIMARY KEY (outbox, row_id)
);
CREATE INDEX ON pgcrier.failure (lane);
CREATE INDEX ON pgcrier.failure (next_try_at) WHERE next_try_at IS NOT NULL;

CREATE TABLE pgcrier.discarded (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    outbox       regclass NOT NULL REFERENCES pgcrier.outbox ON DELETE CASCADE,
    row_id       bigint NOT NULL,
    event_id     uuid,
    topic        text,
    key          text,
    attempts     integer NOT NULL,
    tag          text NOT NULL,
    error        text NOT NULL,
    content      json, -- the whole row; null if it was scrubbed
    discarded_at timestamptz NOT NULL DEFAULT now(),
    discarded_by text NOT NULL DEFAULT session_user
);
CREATE INDEX ON pgcrier.discarded (outbox, row_id);
