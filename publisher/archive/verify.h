/* Reading an outbox's table and then its topics, for an audit. It blocks. */
#pragma once

#include "publisher/archive/archive.h"
#include "publisher/archive/audit.h"
#include "runtime/kafka/probe.h"

struct verification {
    struct kafka_probe *probe;
    void (*moved)(void *data, uint64_t done, uint64_t total);
    void *data;
};

bool verify_outbox(const struct verification *verification, const struct archive *archive,
                   struct audit_report *report, struct error *error);
