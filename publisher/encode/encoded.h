/* What encoding makes of a batch: a record for each row, or the reason that there is none. */
#pragma once

#include "runtime/record.h"

/* Why a row cannot be sent. Neither part ever holds any of its payload. */
struct flaw {
    const char *tag;
    char message[256];
};

struct row_flaw {
    size_t index;
    bool final;  /* another attempt would end the same way */
    bool spared; /* it costs no attempt */
    struct flaw flaw;
};

struct encoded {
    struct record *records; /* one for each row; without a topic if the row has a flaw */
    struct buffer bytes;    /* what they point into */
    size_t header_bytes;    /* among those */
    bool borrows;           /* They also point into the values of their rows. */
    struct row_flaw *flaws;
    size_t flaw_count;
};

/* Returns false. */
bool flaw_set(struct flaw *flaw, const char *tag, const char *format, ...) PRINTF_LIKE(3, 4);
/* Returns the new flaw, to fill in. */
struct flaw *encoded_add_flaw(struct encoded *encoded, size_t index, bool final);
void encoded_free(struct encoded *encoded);
