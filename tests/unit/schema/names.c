#include "runtime/record.h"
#include "schema/name.h"
#include "schema/template.h"
#include "support/patterns.h"
#include "support/test.h"

TEST(table_names_follow_sql_rules)
{
    static const char *const CASES[][2] = {{"Orders", "\"public\".\"orders\""},
                                           {"a . \"B.\"\"c\"", "\"a\".\"B.\"\"c\""},
                                           {"a.b.c"},
                                           {"a-b"},
                                           {"\"a"},
                                           {""},
                                           {"1a"},
                                           {"a;drop"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct table_name table = {0};
        struct error error;
        assert_int_equal(table_name_parse(&table, CASES[i][0], &error), CASES[i][1] != NULL);
        assert_string_equal(table.sql ? table.sql : "", CASES[i][1] ? CASES[i][1] : "");
        table_name_free(&table);
    }
}

TEST(derived_names_fit_and_stay_distinct)
{
    const char *first = keep(name_derive(text("%063d", 1), "_offsets"));
    assert_int_equal(strlen(first), NAME_MAX_SIZE);
    assert_string_not_equal(first, keep(name_derive(text("%063d", 2), "_offsets")));
}

TEST(templates_name_columns_and_refuse_stray_braces)
{
    struct template template;
    struct error error;
    assert_true(template_parse(&template, "a{{.{Kind}", &error));
    assert_string_equal(template.parts[0].text, "a{.");
    assert_true(template.parts[1].is_column && strcmp(template.parts[1].text, "kind") == 0);
    assert_false(template_suits_topic(&template, record_topic_is_legal));
    template_free(&template);
    assert_false(template_parse(&template, "a{b", &error));
    template_free(&template);
}

TEST(a_pattern_is_filled_in_one_pass_and_other_braces_stay)
{
    struct pairs parts = {0};
    pairs_set(&parts, "a", "<{ab}>");
    pairs_set(&parts, "ab", "");
    pairs_set(&parts, "é", "}");
    for (size_t i = 0; i < COUNT_OF(FILLED_PATTERNS); i++)
        assert_string_equal(keep(template_fill(FILLED_PATTERNS[i][0], &parts)),
                            FILLED_PATTERNS[i][1]);
    pairs_free(&parts);
}
