/* Table names, which must mean the same when written again, and templates. */
#include "fuzz/fuzz.h"
#include "schema/name.h"
#include "schema/template.h"

static bool is_written(const struct table_name *table, const char *text)
{
    struct table_name other = {0};
    struct error error;
    bool same = table_name_parse(&other, text, &error) && strcmp(other.sql, table->sql) == 0;
    table_name_free(&other);
    return same;
}

void fuzz(struct slice input)
{
    struct table_name table = {0};
    struct template template;
    struct error error;
    if (table_name_parse(&table, input.data, &error)) {
        HOLDS(is_written(&table, table.sql) && is_written(&table, table.display));
        char *derived = name_derive(table.name, "_offsets");
        HOLDS(strlen(derived) <= NAME_MAX_SIZE);
        free(derived);
    }
    table_name_free(&table);
    HOLDS(!template_parse(&template, input.data, &error) || template.count);
    template_free(&template);
}
