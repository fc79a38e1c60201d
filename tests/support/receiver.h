/* An HTTP server on loopback whose answers a test chooses. It runs on a thread of its own. */
#pragma once

#include "support/system.h"

struct receiver_request {
    const char *method;
    const char *target;  /* The path and the query, as they were sent. */
    const char *headers; /* "\nname: value" for each, with the name in lower case, and "\n". */
    struct slice body;   /* A NUL follows it. */
};

enum { RECEIVER_HANG_UP = 1, RECEIVER_STAY_SILENT = 2 };

struct receiver_answer {
    unsigned status; /* Or one of the two above. */
    const char *header, *value;
    const char *body;
    bool endless; /* The body never ends. */
};

/* It is called on the receiver's thread. */
typedef struct receiver_answer receiver_fn(void *data, const struct receiver_request *request);

struct certificate {
    const char *file; /* Self-signed, for 127.0.0.1. */
    const char *key;
    const char *client_file, *client_key; /* If they are set, its server demands them. */
};

struct certificate certificate_make(const char *folder, const char *name);
/* The same, with a client's certificate that it has signed. */
struct certificate certificate_make_mutual(const char *folder, const char *name);

struct receiver;

/* It speaks TLS if it is given a certificate. A client that fails to show its own gets 403. */
struct receiver *receiver_start(int port, const struct certificate *certificate,
                                receiver_fn *answer, void *data);
void receiver_stop(struct receiver *receiver);
/* The value of a header, whose name is given in lower case. Its data is NULL if there is none. */
struct slice receiver_header(const char *headers, const char *name);
