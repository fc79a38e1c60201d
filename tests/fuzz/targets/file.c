/* The settings file, through to the declared tables. */
#include "cli/settings/assign.h"
#include "cli/settings/feeds.h"
#include "cli/settings/load.h"
#include "cli/settings/outboxes.h"
#include "fuzz/fuzz.h"

void fuzz(struct slice input)
{
    struct list problems = {0};
    struct sources sources = {.problems = &problems};
    struct settings settings = {0};
    /* Checking some of librdkafka's properties loads libraries. */
    if (memmem(input.data, input.size, "plugin", 6))
        return;
    sources_read_yaml(&sources, "file", input);
    assign_all(&settings, &sources, SCOPE_PROCESS, &settings, SIZE_MAX);
    feeds_declare(&settings, &sources);
    outboxes_declare(&settings, &sources);
    for (size_t i = 0; i < settings.declared.outbox_count; i++)
        HOLDS(problems.count || settings.declared.outboxes[i].topic);
    settings_free(&settings);
    sources_free(&sources);
    list_free(&problems);
}
