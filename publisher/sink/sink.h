/* Where records go. Loop thread only. */
#pragma once

#include "runtime/kafka/producer.h"

enum sink_kind { SINK_KAFKA, SINK_STDOUT };

extern const char *const SINK_NAMES[];

/* Each does what the kafka_producer function of that name does. */
struct sink_type {
    bool (*is_ready)(void *state);
    enum topic_state (*topic)(void *state, const char *name);
    const struct list *(*blocked)(void *state, uint64_t *revision);
    const struct error *(*why_blocked)(void *state, const char *name);
    void (*send)(void *state, struct record *record, kafka_partitioner_fn *partitioner);
    void (*abort)(void *state);
    void (*free)(void *state);
};

struct sink {
    const struct sink_type *type;
    void *state;
};

/* The sink owns the producer. */
struct sink sink_kafka(struct kafka_producer *producer);
/* One JSON line for each record. `broken` is called once if standard output cannot be written. */
struct sink sink_stdout(uv_loop_t *loop, void (*broken)(void *data, const struct error *error),
                        void *data);
/* Adds a record as the stdout sink writes it. Pure logic. */
void sink_add_line(struct buffer *out, const struct record *record);
