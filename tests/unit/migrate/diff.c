#include "migrate/diff.h"
#include "support/test.h"
#include "unit/fixture.h"

/* Plans for `table`, which then has the planned columns. Returns the script and the warnings. */
static const char *plan_for(struct catalog_table *table, const char *flags, const char *type)
{
    struct settings settings;
    struct list problems = {0};
    struct pairs types = {0};
    struct model model;
    struct plan plan = {0};
    struct error error;
    struct buffer out = {0};
    fixture_load(&settings, text("--table outbox %s", flags), NULL, &problems);
    pairs_set(&types, "t", type);
    model_of_outbox(&model, settings.declared.outboxes, table, &types);
    if (!diff_table(&plan, &model, table, &error))
        buffer_add_text(&out, error.message);
    plan_write(&plan, &out);
    for (size_t i = 0; i < plan.warnings.count; i++)
        buffer_add_text(&out, plan.warnings.items[i]);
    plan_free(&plan);
    model_free(&model);
    pairs_free(&types);
    settings_free(&settings);
    return keep(buffer_take(&out));
}

TEST(a_diff_adds_what_is_missing_and_only_warns_of_the_rest)
{
    struct catalog_table table = {0};
    assert_has(plan_for(&table, "--entity-state a=t,b=t", "integer"),
               "CREATE TABLE \"public\".\"outbox\"");
    const char *second = plan_for(&table, "--entity-state a=t,c=t", "text");
    assert_has(second, "ADD \"state_c\" text");
    assert_lacks(second, "published");
    assert_has(second, "state_a is integer but declared as text");
    assert_has(second, "state_b is not declared");
    assert_lacks(second, "DROP");
    assert_lacks(second, "TYPE");
    const char *marked = plan_for(&table, "--progress column", "");
    assert_has(marked, "ADD \"published\" boolean");
    assert_has(marked, "CREATE INDEX CONCURRENTLY");
    assert_has(plan_for(&table, "--layout events", ""), "has no column payload");
    catalog_free(&table);
}

TEST(a_new_table_is_marked_only_on_request_or_for_raytree)
{
    static const char *const FLAGS[] = {"--progress column", "--format raytree", "",
                                        "--format raytree --progress receipts"};
    for (size_t i = 0; i < COUNT_OF(FLAGS); i++) {
        struct catalog_table table = {0};
        assert_int_equal(strstr(plan_for(&table, FLAGS[i], ""), "published") != NULL, i < 2);
        catalog_free(&table);
    }
}
