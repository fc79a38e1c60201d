/* From the rows of a read to records. Pure logic: once made, an encoder is only read, so any
 * number of threads may use it. */
#pragma once

#include "publisher/encode/format.h"

/* `outbox` and `mapping` must outlive the encoder. */
void encoder_init(struct encoder *encoder, const struct outbox_settings *outbox,
                  const struct mapping *mapping, size_t max_record);
void encoder_free(struct encoder *encoder);
/* The size above which a row is not even fetched. */
size_t encoder_max_row(const struct encoder *encoder);
void encoder_run(const struct encoder *encoder, const PGresult *rows, struct encoded *encoded);
/* The same, but the records may point into the rows, as `encoded->borrows` then says. */
void encoder_run_borrowing(const struct encoder *encoder, const PGresult *rows,
                           struct encoded *encoded);
