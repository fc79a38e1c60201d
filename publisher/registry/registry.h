/* A client of a schema registry with Confluent's API. Loop thread only. */
#pragma once

#include "publisher/encode/typed/writer.h"
#include "runtime/log.h"
#include "schema/outbox.h"

#include <uv.h>

struct registry;

struct registry_answer {
    const struct error *error; /* NULL if the schema is registered. */
    uint32_t id;
    bool incompatible; /* The error is that it does not suit the subject's earlier schemas. */
};

/* Never called from inside registry_register(). It must not free the registry. */
typedef void registry_done_fn(void *data, struct registry_answer answer);

/* It connects to nothing yet. The settings must outlive it. */
struct registry *registry_new(uv_loop_t *loop, const struct registry_settings *settings,
                              struct log *log);
/* Drops the open requests without an answer. NULL is allowed. */
void registry_free(struct registry *registry);
/* Registering a schema again gives the same id. It takes `subject` and `schema`. */
void registry_register(struct registry *registry, const struct encoding_type *encoding,
                       char *subject, char *schema, registry_done_fn *done, void *data);

/* Waits until the registry has answered one question, and has accepted the credentials. */
bool registry_probe(const struct registry_settings *settings, struct log *log, struct error *error);
