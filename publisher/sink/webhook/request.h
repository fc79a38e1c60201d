/* What a webhook's request says about its records: one as it is, or several as JSON. Pure logic. */
#pragma once

#include "runtime/error.h"
#include "runtime/record.h"
#include "schema/outbox.h"

/* A zeroed one is empty. */
struct webhook_request {
    struct buffer id;
    struct list headers;
    struct slice body; /* It points into the record, or into `text`. */
    struct buffer text;
};

/* Returns NULL, or why the parcel cannot be sent. */
const char *webhook_request_write(struct webhook_request *request,
                                  const struct outbox_settings *outbox,
                                  const struct record *parcel);
void webhook_request_add_header(struct webhook_request *request, const char *name,
                                struct slice value);
void webhook_request_free(struct webhook_request *request);

/* Whether the settings may add that header to every request. */
bool webhook_header_check(const char *name, const char *value, struct error *error);
