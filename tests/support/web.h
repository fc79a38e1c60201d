/* A plain HTTP client for loopback. */
#pragma once

#include "support/system.h"

struct reply {
    int status; /* 0 if there was no answer */
    const char *body;
};

struct reply http_send(int port, const char *request);
struct reply http_get(int port, const char *path);
