/* Real Apache Kafka on loopback, in KRaft mode. */
#pragma once

#include "support/system.h"

#define MAX_NODES 3
#define MAX_DETOURS 8

/* With BROKER_SECURE, users alice (PLAIN) and carol (SCRAM-SHA-256) have this password. */
#define BROKER_PASSWORD "k4fka-s3cret"

struct node {
    int port;
    int controller_port;
    /* A detour is a listener that advertises another port than its own, for a proxy to take. */
    int detour_ports[MAX_DETOURS];
    int advertised_ports[MAX_DETOURS];
    struct process process;
};

struct broker {
    const char *folder;
    const char *address; /* of every node */
    struct node nodes[MAX_NODES];
    int node_count;
    int tls_port, sasl_port, sasl_tls_port;
    const char *certificate; /* self-signed, for 127.0.0.1 */
    const char *key;
};

enum broker_kind { BROKER_PLAIN, BROKER_SECURE };

/* Formats the nodes and starts them, without waiting. */
struct broker broker_launch(const char *folder, int node_count, enum broker_kind kind);
void broker_await(struct broker *broker);
/* Starts a node again after its process has been ended. */
void broker_start_node(struct broker *broker, int index);
/* Limits how fast clients with that id may produce. */
void broker_set_quota(const struct broker *broker, const char *client_id, int bytes_per_second);
void broker_kill(struct broker *broker);
