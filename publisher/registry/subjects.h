/* The ids that a registry has given to the schemas of one outbox's topics. Loop thread only.
 *
 * A topic's schemas are registered one at a time, in the order of their records. While that takes,
 * the topic is unknown; after a failure it is blocked, and the registry is asked again with
 * backoff. If the registry finds a schema incompatible, its relaxed variant is tried. */
#pragma once

#include "publisher/encode/typed/shape.h"
#include "runtime/log.h"
#include "runtime/record.h"
#include "runtime/timer.h"
#include "schema/outbox.h"

struct schema_ids {
    uint32_t key;
    uint32_t value;
    bool relaxed; /* The value's id is that of the relaxed variant. */
};

struct subjects;

/* `changed` is called when a topic's state may have changed. */
struct subjects *subjects_new(uv_loop_t *loop, const struct registry_settings *settings,
                              struct log *log, callback_fn *changed, void *data);
/* NULL is allowed. */
void subjects_free(struct subjects *subjects);

/* For a blocked topic, `why` is set if it is given, and lives until the loop's next turn. */
enum topic_state subjects_topic(struct subjects *subjects, const char *name, const char **why);
/* NULL until the schemas have been registered, which this sets about. Valid for the loop's turn. */
const struct schema_ids *subjects_ids(struct subjects *subjects, const char *name,
                                      const struct record_schemas *schemas);
