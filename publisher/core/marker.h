/* The text that each transaction commits with its records. It names its writer, and every claim
 * whose records have been committed and which may not have been settled yet. Pure logic. */
#pragma once

#include "runtime/buffer.h"
#include "runtime/list.h"

/* The room that each takes. */
#define MARKER_WRITER_SIZE sizeof "w0123456789abcdef-0123456789abcdef"
#define MARKER_CLAIM_SIZE sizeof "0123456789abcdef"

/* `sidecar` is a number that no other process has. */
void marker_begin(struct buffer *marker, uint64_t sidecar, int64_t epoch);
void marker_add_claim(struct buffer *marker, int64_t claim);

/* `markers` holds the last marker of each topic. */
bool markers_name(const struct pairs *markers, int64_t claim);
/* Whether another sidecar has committed since `before` was read. */
bool markers_show_stranger(const struct pairs *markers, const struct pairs *before,
                           uint64_t sidecar);
