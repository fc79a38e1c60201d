/* A small read-only HTTP server on the loop. Slow, huge and excess requests are refused, so that no
 * client can keep the loop from its work. Loop thread only. */
#pragma once

#include "runtime/buffer.h"
#include "runtime/error.h"

#include <uv.h>

struct http_request;

struct http_response {
    const struct http_request *request; /* what it answers */
    unsigned status;                    /* 200 unless it is changed */
    const char *type;
    char policy[160]; /* Content-Security-Policy */
    struct buffer body;
};

struct http_route {
    const char *path; /* NULL ends a table */
    void (*answer)(void *data, struct http_response *response);
    bool unlimited; /* cheap enough, and important enough, to be answered at any rate */
};

/* The decoded value of a parameter in the URL, or NULL. It holds until the answer is made. */
const char *http_parameter(const struct http_request *request, const char *name);

struct http;

/* The IPv6 address :: takes IPv4 too, and only that where the system has no IPv6. NULL on failure.
 */
struct http *http_start(uv_loop_t *loop, const struct sockaddr *address,
                        const struct http_route *routes, void *data, struct error *error);
void http_stop(struct http *http);
