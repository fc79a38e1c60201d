/* HTTP requests on the loop, through libcurl. TLS is verified, redirects are not followed, and
 * every request has a deadline and a bound on its reply. Loop thread only. */
#pragma once

#include "runtime/buffer.h"
#include "runtime/error.h"
#include "runtime/list.h"

#include <uv.h>

/* What it points to must outlive the client. */
struct http_client_options {
    const char *ca_file;   /* NULL: the system's authorities. */
    const char *cert_file; /* Optional: the client's own certificate. */
    const char *key_file;  /* Its key, unless that is in the same file. */
    uint64_t timeout_ms;   /* For a whole request. */
    size_t max_reply;      /* Of a reply's body. */
    size_t connections;    /* How many are kept open between requests; 0 is a few. */
};

struct http_reply {
    /* 0 if no answer came. It is also set if the request failed after the status line. */
    unsigned status;
    struct slice body;       /* A NUL follows it. */
    uint64_t retry_after_ms; /* 0 if the server named no time. */
    bool was_sent;           /* False if no connection was made, so the server has had nothing. */
    /* NULL if the whole reply came, whatever its status. The class is ERROR_FATAL for a fault of
     * certificates or a reply beyond the bound, and otherwise ERROR_CONNECTION. The message holds
     * nothing of the URL but its host and port. */
    const struct error *error;
};

struct http_request {
    const char *method; /* NULL: POST if there is a body, else GET. */
    const char *url;
    const struct list *headers;  /* Optional: lines such as "Accept: text/plain". */
    struct slice body;           /* It is not copied, so keep it until the request has ended. */
    const char *user, *password; /* Optional, for basic authentication. */
    bool connect_only;           /* Sends nothing, and succeeds with status 0. */
    /* Called once, never from inside http_client_send(). The reply lives until it returns. It may
     * send and cancel requests, and free the client. */
    void (*done)(void *data, const struct http_reply *reply);
    void *data;
};

struct http_client;
struct http_transfer;

/* It connects to nothing, and keeps the loop alive only while a request is open. */
struct http_client *http_client_new(uv_loop_t *loop, const struct http_client_options *options);
/* Cancels the open requests. NULL is allowed. */
void http_client_free(struct http_client *client);

/* Copies all of the request but its body. The result is valid until `done` is called. */
struct http_transfer *http_client_send(struct http_client *client,
                                       const struct http_request *request);
/* `done` is not called. The server may have had the request. */
void http_client_cancel(struct http_transfer *transfer);

/* Whether it is an http or https URL. The error does not quote it, since it may hold a secret. */
bool http_url_check(const char *url, struct error *error);
/* Adds `text` as one segment of a URL's path, or one value of its query. */
void http_url_add_escaped(struct buffer *out, struct slice text);
