/* Claiming the rows of a read, and encoding them once the claim has committed. */
#include "publisher/term.h"

#include "runtime/codec.h"
#include "runtime/random.h"
#include "schema/sql.h"

/* Below this, handing a batch to a thread takes longer than compressing it. */
#define WORTH_A_THREAD 2048

static void encode(uv_work_t *work)
{
    struct batch *batch = work->data;
    encoder_run(&batch->term->encoder, batch->result, &batch->encoded);
    PQclear(batch->result);
    batch->result = NULL;
}

static void on_encoded(uv_work_t *work, int status)
{
    struct batch *batch = work->data;
    (void)status;
    batch_set_cost(batch, batch->encoded.bytes.size);
    batch_move(batch, BATCH_READY);
}

static void on_claimed(struct pg_request *request)
{
    struct batch *batch = request->data;
    struct term *term = batch->term;
    term_answered(term);
    if (request->error.class != ERROR_NONE) {
        /* It may have committed. Only a new epoch can make sure that later rows do not overtake. */
        term_end(term, error_is(&request->error, SQLSTATE_LEASE_LOST) ? NULL : &request->error);
        batch_close(batch);
        return;
    }
    ringing_committed(&term->outbox->publisher->ringing, pg_request_age(request));
    batch_move(batch, BATCH_ENCODING);
    batch->work.data = batch;
    if (term->encoder.compression != COMPRESSION_NONE &&
        batch->bytes + batch->count * 128 > WORTH_A_THREAD) {
        uv_queue_work(term->outbox->surroundings->loop, &batch->work, encode, on_encoded);
    } else {
        encode(&batch->work);
        on_encoded(&batch->work, 0);
    }
}

void claim_begin(struct term *term, struct batch *batch)
{
    batch->claim = (int64_t)(random_bits() >> 1) | 1;
    batch_open(batch, term);
    histogram_add(&term->outbox->stats.batch_rows, (double)batch->count);
    struct pg_request *request = pg_request_new(on_claimed, batch);
    pg_request_add(request, sql_outbox_claim, PG_PREPARED);
    term_bind_lease(term, request);
    pg_bind_integer(request, batch->claim);
    batch_bind_ids(batch, request, false);
    if (term->transaction.on)
        batch_bind_event_ids(batch, request, false);
    else
        pg_bind_text(request, NULL);
    term_send(term, request);
}
