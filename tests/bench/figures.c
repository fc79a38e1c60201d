/* Collecting the runs' figures, and writing their medians as a table and a chart. */
#include "bench/bench.h"

#include <math.h>
#include <stdlib.h>

struct series {
    const char *measure, *unit, *contender;
    double *values;
    size_t count;
};

static const char *const CHARTED[] = {"Backlog of 250 B events", "Backlog of 4000 B events",
                                      "Median delay at 1000 events/s",
                                      "Peak memory on 250 B events"};

void figure_add(struct bench *b, const char *measure, const char *unit, const char *contender,
                double value)
{
    fprintf(stderr, "%s, %s: %.2f %s\n", measure, contender, value, unit);
    size_t i = 0;
    while (i < b->series_count && (strcmp(b->series[i].measure, measure) != 0 ||
                                   strcmp(b->series[i].contender, contender) != 0))
        i++;
    if (i == b->series_count)
        *APPEND(b->series, b->series_count) = (struct series){measure, unit, contender};
    *APPEND(b->series[i].values, b->series[i].count) = value;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double quantile(double *values, size_t count, double share)
{
    qsort(values, count, sizeof *values, ascending);
    return values[(size_t)llround(share * (double)(count - 1))];
}

static double median(const struct series *series)
{
    return quantile(series->values, series->count, 0.5);
}

static const char *shown(double value)
{
    long thousands = lround(value / 1000);
    if (thousands >= 1000)
        return text("%ld,%03ld,000", thousands / 1000, thousands % 1000);
    return value >= 1e4 ? text("%ld,000", thousands)
                        : text(value >= 100  ? "%.0f"
                               : value >= 10 ? "%.1f"
                                             : "%.2f",
                               value);
}

static const struct series *next_of(const struct bench *b, const char *measure,
                                    const struct series *after)
{
    for (const struct series *series = after ? after + 1 : b->series;
         series < b->series + b->series_count; series++)
        if (strcmp(series->measure, measure) == 0)
            return series;
    return NULL;
}

static void add_panel(const struct bench *b, struct buffer *svg, const char *measure, size_t place)
{
    double most = 0;
    for (const struct series *series = NULL; (series = next_of(b, measure, series));)
        most = fmax(most, median(series));
    buffer_format(svg, "<g transform='translate(%zu %zu)'>\n", 20 + place % 2 * 450,
                  30 + place / 2 * 190);
    int y = 0;
    for (const struct series *series = NULL; (series = next_of(b, measure, series));) {
        if (y == 0)
            buffer_format(svg, "<text font-weight='bold'>%s, in %s</text>\n", measure,
                          series->unit);
        y += 24;
        double width = 180 * median(series) / most + 1;
        buffer_format(svg,
                      "<text y='%d'>%s</text><rect x='180' y='%d' width='%.0f' height='16' "
                      "fill='%s'/><text x='%.0f' y='%d'>%s</text>\n",
                      y, series->contender, y - 13, width,
                      strstr(series->contender, "pgcrier") ? "#2f6fde" : "#a9b2c0", 186 + width, y,
                      shown(median(series)));
    }
    buffer_add_text(svg, "</g>\n");
}

void figures_write(const struct bench *b, const char *stem)
{
    struct buffer table = {0};
    buffer_add_text(&table, "| Measure | Of | Median | Range | Ratio |\n|---|---|--:|--:|--:|\n");
    for (const struct series *first = b->series; first < b->series + b->series_count; first++) {
        if (next_of(b, first->measure, NULL) != first)
            continue;
        for (const struct series *series = first; series;
             series = next_of(b, first->measure, series)) {
            double middle = median(series);
            buffer_format(&table, "| %s | %s | %s | %s–%s | %s |\n",
                          series == first ? text("%s, in %s", first->measure, first->unit) : "",
                          series->contender, shown(middle), shown(series->values[0]),
                          shown(series->values[series->count - 1]),
                          series == first || median(first) < 0.01
                              ? ""
                              : text("%.2f", middle / median(first)));
        }
    }
    file_write(text("%s.md", stem), keep(buffer_take(&table)));

    struct buffer svg = {0};
    buffer_add_text(&svg, "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 920 350' "
                          "font-family='sans-serif' font-size='13' fill='#1b2230'>\n"
                          "<rect width='920' height='350' fill='#fff'/>\n");
    for (size_t i = 0; i < COUNT_OF(CHARTED); i++)
        add_panel(b, &svg, CHARTED[i], i);
    file_write(text("%s.svg", stem), text("%s</svg>\n", keep(buffer_take(&svg))));
}
