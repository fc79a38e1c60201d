#include "cli/web/exposition.h"

#include <math.h>
#include <stdio.h>

static const char *const TYPES[] = {"gauge", "counter", "gauge", "histogram"};

double exposition_stat(const void *stats, const struct metric *metric)
{
    const void *field = (const char *)stats + metric->offset;
    return metric->source == FROM_FLAG ? *(const bool *)field : (double)*(const uint64_t *)field;
}

void exposition_add_family(struct buffer *out, const char *name, const char *type, const char *help)
{
    buffer_format(out, "# HELP pgcrier_%s %s\n# TYPE pgcrier_%s %s\n", name, help, name, type);
}

void exposition_add_label(struct buffer *out, const char *name, const char *value)
{
    buffer_format(out, "%s=\"", name);
    for (; *value; value++) {
        buffer_add_text(out, strchr("\\\"\n", *value) ? "\\" : "");
        buffer_add_char(out, *value == '\n' ? 'n' : *value);
    }
    buffer_add_char(out, '"');
}

void exposition_add_series(struct buffer *out, const char *name, const char *suffix,
                           const char *table, const char *label, double value)
{
    buffer_format(out, "pgcrier_%s%s", name, suffix);
    if (table) {
        buffer_add_char(out, '{');
        exposition_add_label(out, "table", table);
        buffer_format(out, "%s%s}", label ? "," : "", label ? label : "");
    }
    buffer_format(out, isnan(value) ? " NaN\n" : " %.15g\n", value);
}

void exposition_add_histogram(struct buffer *out, const char *name, const char *table,
                              const struct histogram *histogram)
{
    bool empty = true;
    for (size_t i = 0; i == 0 || isfinite(histogram->bounds[i - 1]); i++)
        empty = empty && !histogram->counts[i];
    uint64_t count = 0;
    for (size_t i = 0; i == 0 || isfinite(histogram->bounds[i - 1]); i++) {
        char label[32];
        snprintf(label, sizeof label, isfinite(histogram->bounds[i]) ? "le=\"%g\"" : "le=\"+Inf\"",
                 histogram->bounds[i]);
        count += histogram->counts[i];
        /* Hundreds of idle outboxes would make thousands of series that say nothing. */
        if (!empty || !isfinite(histogram->bounds[i]))
            exposition_add_series(out, name, "_bucket", table, label, (double)count);
    }
    exposition_add_series(out, name, "_sum", table, NULL, histogram->sum);
    exposition_add_series(out, name, "_count", table, NULL, (double)count);
}

void exposition_begin(struct buffer *out, const struct metric *metric)
{
    exposition_add_family(out, metric->name, TYPES[metric->source], metric->help);
}
