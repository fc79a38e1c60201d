/* Table names, which must mean the same when written again, and templates. */
#include "fuzz/fuzz.h"
#include "schema/name.h"
#include "schema/template.h"

void fuzz(struct slice input)
{
    struct table_name table = {0};
    struct template template;
    struct error error;
    if (table_name_parse(&table, input.data, &error)) {
        HOLDS(table_name_is(&table, table.sql) && table_name_is(&table, table.display));
        char *derived = name_derive(table.name, "_offsets");
        HOLDS(strlen(derived) <= NAME_MAX_SIZE);
        free(derived);
    }
    table_name_free(&table);
    HOLDS(!template_parse(&template, input.data, &error) || template.count);
    template_free(&template);
}
