/* Sending delivered rows again, as they were sent before. The table is only read. It blocks. */
#pragma once

#include "publisher/archive/archive.h"
#include "runtime/kafka/settings.h"

struct replay_survey {
    int64_t rows;
    int64_t last; /* the highest id */
    int64_t scrubbed;
    int64_t outdated_keys; /* with newer events that are not among the rows */
};

struct replay {
    uv_loop_t *loop; /* the archive's */
    struct log *log;
    const struct kafka_settings *kafka;
    const char *topic; /* NULL: each row's own */
    size_t batch_size;
    /* After each batch. Returns how many ms to wait. */
    uint64_t (*sent)(void *data, uint64_t rows_so_far);
    void *data;
    uint64_t count;
    bool stuck; /* records are left in the sink, so the loop cannot close */
};

bool replay_survey(const struct archive *archive, const struct ranges *ids,
                   struct replay_survey *survey, struct error *error);
/* Takes the ids that it has sent out of `ids`. */
bool replay_run(struct replay *replay, const struct archive *archive, struct ranges *ids,
                struct error *error);
