/* A TCP proxy on loopback that can misbehave. It runs on a thread of its own. */
#pragma once

#include "support/system.h"

enum proxy_mode {
    PROXY_PASS,
    PROXY_DOWN,         /* cuts every connection, and any new one */
    PROXY_STALL,        /* holds all bytes back, and lets them through later */
    PROXY_HOLD_REPLIES, /* the same, for the server's bytes only */
};

struct proxy;

struct proxy *proxy_start(int port, int server_port);
void proxy_stop(struct proxy *proxy);
int proxy_port(const struct proxy *proxy);

/* Each has taken effect when it returns. */
void proxy_set(struct proxy *proxy, enum proxy_mode mode);
void proxy_delay(struct proxy *proxy, unsigned each_way_ms);
/* Closes the connections that are open now. What was held back is lost. */
void proxy_cut(struct proxy *proxy);
/* The connections that are open now stay open, and lose every byte. New ones work. */
void proxy_swallow(struct proxy *proxy);
/* Changes to `mode` when a client next sends these bytes; under PROXY_STALL they are held too. */
void proxy_trap(struct proxy *proxy, const char *bytes, enum proxy_mode mode);
bool proxy_has_sprung(struct proxy *proxy);
/* How many connections it has accepted. */
unsigned proxy_connections(struct proxy *proxy);
