#include "unit/fixture.h"

#include "migrate/diff.h"

#include <stdlib.h>

void fixture_load(struct settings *settings, const char *flags, char **environment,
                  struct list *problems)
{
    struct list words = {0};
    char *copy = memory_format("run %s", flags);
    for (char *rest = copy, *word; (word = strsep(&rest, " "));)
        list_add(&words, word);
    int count = (int)words.count;
    (void)APPEND(words.items, words.count);
    settings_load(settings, count, words.items, environment ? environment : (char *[]){NULL},
                  NEEDS_TABLES, problems);
    list_free(&words);
    free(copy);
}

static void put(struct fixture *fixture, int column, struct slice value)
{
    PQsetvalue(fixture->rows, 0, column, (char *)value.data, value.data ? (int)value.size : -1);
}

void fixture_open(struct fixture *fixture, const char *flags)
{
    struct list problems = {0};
    fixture_load(&fixture->settings, flags, NULL, &problems);
    const struct outbox_settings *outbox = fixture->settings.declared.outboxes;
    struct pairs types = {0};
    struct model model;
    struct plan plan = {0};
    struct catalog_table table = {0};
    struct error error;
    pairs_set(&types, "text", "text");
    model_of_outbox(&model, outbox, &(struct catalog_table){0}, &types);
    diff_table(&plan, &model, &table, &error);
    for (size_t i = 0; i < table.column_count; i++)
        table.columns[i].base_type =
            table.columns[i].base_type ? table.columns[i].base_type : PG_TEXT;
    if (problems.count || !mapping_build(&fixture->mapping, outbox, &table, &error))
        abort();
    encoder_init(&fixture->encoder, outbox, &fixture->mapping,
                 kafka_settings_max_record(&fixture->settings.kafka));
    catalog_free(&table);
    plan_free(&plan);
    model_free(&model);
    pairs_free(&types);

    PGresAttDesc *columns = memory_zeroed((size_t)fixture->mapping.column_count, sizeof *columns);
    fixture->rows = PQmakeEmptyPGresult(NULL, PGRES_TUPLES_OK);
    PQsetResultAttrs(fixture->rows, fixture->mapping.column_count, columns);
    free(columns);
    put(fixture, COLUMN_ID, slice_of("*")); /* 42 */
    put(fixture, COLUMN_EVENT_ID, slice_of("0123456789abcdef"));
}

void fixture_set(struct fixture *fixture, enum role role, struct slice value)
{
    for (size_t i = 0; i < fixture->mapping.field_count; i++)
        if (fixture->mapping.fields[i].role == role)
            put(fixture, fixture->mapping.fields[i].column, value);
}

void fixture_close(struct fixture *fixture)
{
    PQclear(fixture->rows);
    encoder_free(&fixture->encoder);
    mapping_free(&fixture->mapping);
    settings_free(&fixture->settings);
}
