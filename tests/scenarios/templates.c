/* Placeholders mean the same in C and in the server. */
#include "scenarios/world.h"
#include "support/patterns.h"

SCENARIO(the_server_fills_a_pattern_as_the_sidecar_does)
{
    stage_events(w, "", "");
    for (size_t i = 0; i < COUNT_OF(FILLED_PATTERNS); i++)
        assert_string_equal(sql(w, text("SELECT pgcrier.fill($p$%s$p$, '{\"a\": \"<{ab}>\", "
                                        "\"ab\": null, \"é\": \"}\"}')",
                                        FILLED_PATTERNS[i][0])),
                            FILLED_PATTERNS[i][1]);
}
