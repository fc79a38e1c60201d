/* Between the loop and the thread of one connection, whose client library blocks. Messages cross
 * as copies, so the loop can give a connection up at any moment, without waiting for its thread. */
#pragma once

#include "publisher/sink/order/sequencer.h"
#include "schema/outbox.h"

#include <uv.h>

struct wire;

/* The wire copies the outbox's settings, and holds their share. The log outlives the loop. */
struct wire_setup {
    const struct outbox_settings *outbox;
    struct log *log;
    uint64_t replay; /* 0, or a number that tells this replay from others. */
};

struct wire_protocol {
    /* Connects, calls wire_up(), and publishes until the wire is closed or the connection fails.
     * In the second case it sets the error. */
    void (*run)(struct wire *wire, const struct wire_setup *setup, struct error *error);
};

struct wire_answer {
    uint64_t tag;
    char *topic; /* If it is set, the answer is for all open messages of that topic. */
    enum parcel_fate fate;
    char *reason;
};

struct wire_news {
    bool is_up;
    const char *throttle;
    const struct wire_answer *answers;
    size_t answer_count;
    const struct error *end; /* The connection has ended, and the wire must not be used again. */
};

/* For the loop's thread. */

struct wire *wire_open(uv_loop_t *loop, const struct wire_protocol *protocol,
                       const struct wire_setup *setup,
                       void (*heard)(void *data, const struct wire_news *news), void *data);
/* Nothing more is heard. The thread ends by itself, and keeps the loop alive until then. */
void wire_close(struct wire *wire, bool abruptly);
void wire_add(struct wire *wire, uint64_t tag, const struct record *record);
/* Hands over what has been added. */
void wire_flush(struct wire *wire);

/* For the connection's threads. */

/* It is readable when there may be messages, or the wire is closed. */
int wire_bell(const struct wire *wire);
/* Replaces `messages` with the new ones. False once the wire is closed. */
bool wire_take(struct wire *wire, struct buffer *messages);
/* Takes the first message off `rest`. False when none is left. */
bool wire_next(struct slice *rest, uint64_t *tag, struct record *record);
/* Closing the wire abruptly shuts that socket down, which ends a call that blocks. -1 takes it
 * back. */
void wire_set_socket(struct wire *wire, int socket);
void wire_up(struct wire *wire);
/* Why the server takes nothing for now, or NULL once it does again. */
void wire_throttle(struct wire *wire, const char *reason);
/* The strings are copied. */
void wire_answer(struct wire *wire, uint64_t tag, enum parcel_fate fate, const char *reason);
void wire_answer_topic(struct wire *wire, struct slice topic, enum parcel_fate fate,
                       const char *reason);
