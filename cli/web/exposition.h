/* Prometheus's text format. Every name gets the prefix pgcrier_. */
#pragma once

#include "runtime/buffer.h"
#include "runtime/histogram.h"

enum metric_source { FROM_SAMPLE, FROM_COUNTER, FROM_FLAG, FROM_HISTOGRAM };

/* A row of a table of metrics. Rows of the same name follow each other, and only the first has
 * help. */
struct metric {
    const char *name;
    enum metric_source source;
    const char *help;
    size_t offset;      /* into a part's statistics */
    const char *column; /* of the sample */
    const char *label;
    bool of_captures; /* Other outboxes do not have it. */
};

/* The counter or flag at the metric's offset. */
double exposition_stat(const void *stats, const struct metric *metric);

/* Each adds the HELP and TYPE lines. */
void exposition_begin(struct buffer *out, const struct metric *metric);
void exposition_add_family(struct buffer *out, const char *name, const char *type,
                           const char *help);

void exposition_add_label(struct buffer *out, const char *name, const char *value);
/* `table` and the further `label` may be NULL. */
void exposition_add_series(struct buffer *out, const char *name, const char *suffix,
                           const char *table, const char *label, double value);
void exposition_add_histogram(struct buffer *out, const char *name, const char *table,
                              const struct histogram *histogram);
