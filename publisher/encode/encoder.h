/* From the rows of a read to Kafka records. Pure logic: once made, an encoder is only read, so any
 * number of threads may use it. */
#pragma once

#include "publisher/encode/format.h"

struct row_flaw {
    size_t index;
    bool final; /* another attempt would end the same way */
    struct flaw flaw;
};

struct encoded {
    struct record *records; /* one for each row; without a topic if the row has a flaw */
    struct buffer bytes;    /* what they point into */
    struct row_flaw *flaws;
    size_t flaw_count;
};

/* `outbox` and `mapping` must outlive the encoder. */
void encoder_init(struct encoder *encoder, const struct outbox_settings *outbox,
                  const struct mapping *mapping, const struct kafka_settings *kafka);
void encoder_free(struct encoder *encoder);
/* The size above which a row is not even fetched. */
size_t encoder_max_row(const struct encoder *encoder);
void encoder_run(const struct encoder *encoder, const PGresult *rows, struct encoded *encoded);

/* Returns the new flaw, to fill in. */
struct flaw *encoded_add_flaw(struct encoded *encoded, size_t index, bool final);
void encoded_free(struct encoded *encoded);
