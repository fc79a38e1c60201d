/* Handing batches to the sink, in the order in which they were read.
 *
 * A batch goes whole or not at all. If it has a bad row or a blocked topic it is released, with its
 * failures recorded, and read again: the database then leaves out what has to wait. */
#include "publisher/term.h"

#define MAX_TROUBLED_TOPICS 32

enum verdict { VERDICT_SEND, VERDICT_WAIT, VERDICT_RELEASE };

static void note_troubled(struct term *term, const char *topic)
{
    if (term->troubled_topics.count < MAX_TROUBLED_TOPICS &&
        !list_has(&term->troubled_topics, topic))
        list_add(&term->troubled_topics, topic);
}

static void on_resolved(struct record *record, enum record_outcome outcome, const char *reason)
{
    struct batch *batch = (struct batch *)record->sender;
    struct term *term = batch->term;
    size_t index = (size_t)(record - batch->encoded.records);
    if (outcome == RECORD_DELIVERED) {
        batch->rows[index].delivered = true;
        batch->delivered++;
        batch->delivered_bytes += record->key.size + record->value.size;
    } else {
        term_rewind(term);
        note_troubled(term, record->topic);
        term->transaction.failed = term->transaction.on;
    }
    if (outcome == RECORD_REFUSED)
        flaw_set(encoded_add_flaw(&batch->encoded, index, false), "refused",
                 "topic %.100s refused it (%zu bytes): %s", record->topic, record_size(record),
                 reason);
    if (--batch->unresolved == 0)
        batch_move(batch, term->transaction.on ? BATCH_ACKNOWLEDGED : BATCH_FINISHED);
}

static enum verdict judge(struct term *term, struct batch *batch)
{
    const char *topic = NULL;
    enum topic_state state = TOPIC_UNKNOWN;
    bool unknown = false;
    bool blocked = false;
    for (size_t i = 0; i < batch->count; i++) {
        struct record *record = &batch->encoded.records[i];
        if (!record->topic)
            continue;
        if (!topic || (topic != record->topic && strcmp(topic, record->topic) != 0)) {
            topic = record->topic;
            state = term->sink.type->topic(term->sink.state, topic);
            unknown = unknown || state == TOPIC_UNKNOWN;
            blocked = blocked || state == TOPIC_BLOCKED;
            if (state == TOPIC_BLOCKED)
                note_troubled(term, topic);
            if (state == TOPIC_COMPACTED && term_upgrade(term))
                return VERDICT_RELEASE;
        }
        if (state == TOPIC_COMPACTED && !record->key.data) {
            flaw_set(encoded_add_flaw(&batch->encoded, i, true), "no_key",
                     "it has no key, which compacted topic %.150s needs", topic);
            record->topic = NULL;
        }
    }
    return unknown                                ? VERDICT_WAIT
           : blocked || batch->encoded.flaw_count ? VERDICT_RELEASE
                                                  : VERDICT_SEND;
}

static void on_survived(struct pg_request *request)
{
    term_answered(request->data);
}

static void send_batch(struct term *term, struct batch *batch)
{
    batch->sender.resolved = on_resolved;
    batch->unresolved = batch->count;
    batch_move(batch, BATCH_SENT);
    for (size_t i = 0; i < batch->count; i++) {
        batch->encoded.records[i].sender = &batch->sender;
        term->sink.type->send(term->sink.state, &batch->encoded.records[i],
                              term->encoder.partitioner);
    }
    /* Whatever ends the process from now on, an outage for one, these rows did not. */
    if (batch->careful) {
        struct pg_request *request = pg_request_new(on_survived, term);
        pg_request_add(request, "UPDATE pgcrier.claim SET survived = true WHERE id = $1", PG_PLAIN);
        pg_bind_integer(request, batch->claim);
        term_send(term, request);
    }
}

void dispatch_advance(struct term *term)
{
    for (struct batch *batch = term->batches; batch; batch = batch->next) {
        if (batch->stage > BATCH_SENT && batch->encoded.records)
            batch_drop_records(batch);
        if (batch->stage > BATCH_READY || (batch->stage < BATCH_READY && term->rewinding))
            continue;
        if (batch->stage < BATCH_READY)
            return;
        enum verdict verdict = term->rewinding ? VERDICT_RELEASE : judge(term, batch);
        if (verdict == VERDICT_WAIT || (verdict == VERDICT_SEND && !commit_admit(term, batch)))
            return;
        if (verdict == VERDICT_SEND) {
            send_batch(term, batch);
            continue;
        }
        /* The next read stops where this one did, so newer bad rows cannot keep these waiting. */
        if (!term->rewinding)
            term->read.until = batch->rows[batch->count - 1].id;
        term_rewind(term);
        batch_move(batch, BATCH_FINISHED);
    }
}
