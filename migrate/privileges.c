#include "migrate/privileges.h"

#include "runtime/pg/quote.h"
#include "runtime/text.h"

void privileges_grant(struct buffer *script, const char *schema, const struct grant *grants,
                      const char *role)
{
    buffer_add_text(script, "GRANT USAGE ON SCHEMA ");
    quote_add_name(script, schema);
    buffer_format(script, " TO %s;\n", role);
    for (; grants->table; grants++)
        buffer_format(script, "GRANT %s ON %s TO %s;\n", grants->privileges, grants->table, role);
}

void privileges_advise(struct buffer *script, const char *privileges, const char *objects)
{
    buffer_format(script, "-- GRANT %s ON ", privileges);
    text_add_printable(script, slice_of(objects));
    buffer_add_text(script, " TO application;\n");
}
