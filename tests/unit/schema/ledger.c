/* An existing database gets changed SQL functions only with a new step in the ledger. ledger.txt
 * has a line for each version, with the checksums of its step and of all the functions. */
#include "schema/ledger.h"
#include "support/system.h"

#include <zlib.h>

#define RECORDED SOURCE_DIR "/tests/unit/schema/ledger.txt"
#define PROPOSED BINARY_DIR "/ledger.txt"

static unsigned long add_text(unsigned long sum, const char *sql)
{
    return crc32(sum, (const Bytef *)sql, (uInt)strlen(sql) + 1);
}

/* Only the newest version's functions are at hand. */
static const char *describe(int version)
{
    const char *step =
        text("version %d: step %08lx", version, add_text(0, LEDGER_STEPS[version - 1]));
    unsigned long functions = 0;
    for (const char *const *function = LEDGER_FUNCTIONS; *function; function++)
        functions = add_text(functions, *function);
    return version == LEDGER_VERSION ? text("%s, functions %08lx", step, functions) : step;
}

TEST(the_sql_changes_only_with_a_step_in_the_ledger)
{
    const char *recorded = file_read(RECORDED);
    const char *proposed = "";
    for (int version = 1; version <= LEDGER_VERSION; version++) {
        const char *found = strstr(recorded, text("version %d:", version));
        const char *line = found ? text("%.*s", (int)strcspn(found, "\n"), found) : "";
        bool same = strstr(line, describe(version)) == line;
        require(same || !*line || strstr(line, "unreleased"),
                "version %d has been released; leave its step alone, and add a file to "
                "schema/sql/version so that the changed functions are installed",
                version);
        proposed = same ? text("%s%s\n", proposed, line)
                        : text("%s%s (unreleased)\n", proposed, describe(version));
    }
    file_write(PROPOSED, proposed);
    require(strcmp(proposed, recorded) == 0,
            "an unreleased version has changed; run: cp " PROPOSED " " RECORDED);
}
