#include "migrate/privileges.h"

#include "runtime/pg/quote.h"

void privileges_grant(struct buffer *script, const char *schema, const struct grant *grants,
                      const char *role)
{
    char *name = quote_name(schema);
    char *usage = memory_format("GRANT USAGE ON SCHEMA %s TO %s;\n", name, role);
    if (!strstr(buffer_text(script), usage))
        buffer_add_text(script, usage);
    free(usage);
    free(name);
    for (; grants->table; grants++)
        buffer_format(script, "GRANT %s ON %s TO %s;\n", grants->privileges, grants->table, role);
}

/* Takes `query`, which is about the table t and gives the middle of a GRANT in each row. */
static void add_block(struct buffer *script, const char *table, char *query, const char *role)
{
    struct buffer body = {0};
    buffer_add_text(&body, "DECLARE t regclass := ");
    quote_add_literal(&body, table);
    buffer_format(&body, "; g text; BEGIN FOR g IN %s LOOP EXECUTE concat('GRANT ', g, ' TO ', ",
                  query);
    quote_add_literal(&body, role);
    buffer_add_text(&body, "); END LOOP; END");
    buffer_add_text(script, "DO ");
    quote_add_dollars(script, buffer_text(&body));
    buffer_add_text(script, ";\n");
    buffer_free(&body);
    free(query);
}

void privileges_grant_sequences(struct buffer *script, const char *privileges,
                                enum sequence_choice choice, const char *table, const char *role)
{
    static const char IDENTITIES[] =
        " UNION SELECT objid FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid "
        "= t AND classid = refclassid AND deptype = 'i'";
    add_block(script, table,
              memory_format(
                  "SELECT '%s ON SEQUENCE ' || seqrelid::regclass FROM pg_sequence WHERE seqrelid "
                  "IN (SELECT refobjid FROM pg_attrdef d JOIN pg_depend ON classid = d.tableoid "
                  "AND objid = d.oid WHERE adrelid = t%s)",
                  privileges, choice == SEQUENCES_ALL ? IDENTITIES : ""),
              role);
}

void privileges_grant_defaults(struct buffer *script, const char *table, const char *except,
                               const char *role)
{
    char *name = quote_literal(except);
    add_block(script, table,
              memory_format("SELECT format('SELECT (%%I) ON %%s', attname, t) FROM pg_attribute "
                            "WHERE attrelid = t AND atthasdef AND attgenerated = '' AND attname "
                            "<> %s",
                            name),
              role);
    free(name);
}
