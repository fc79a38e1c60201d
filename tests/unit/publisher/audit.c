#include "publisher/archive/audit.h"
#include "support/test.h"

static struct audit_report conclude(struct audit *audit)
{
    struct audit_report report;
    struct error error;
    require(audit_conclude(audit, false, &report, &error), "%s", error.message);
    return report;
}

TEST(an_audit_tells_loss_from_compaction)
{
    /* Rows 1 to 4 of one key; the topic has 3, 2, 3. */
    static const int64_t ENTRIES[][2] = {{1, -1}, {2, -1}, {3, -1}, {4, -1},
                                         {3, 0},  {2, 1},  {3, 2}};
    for (int compacted = 0; compacted < 2; compacted++) {
        struct audit audit = audit_new(4096);
        for (size_t i = 0; i < COUNT_OF(ENTRIES); i++)
            audit_add(&audit, (struct audit_entry){(uint64_t)ENTRIES[i][0], 1, ENTRIES[i][0],
                                                   ENTRIES[i][1], .compacted = compacted});
        struct audit_report report = conclude(&audit);
        assert_int_equal(report.missing.count, 2 - compacted);
        assert_int_equal(report.expired, compacted);
        assert_int_equal(report.duplicated.count, 1);
        assert_int_equal(report.disordered.examples[0], 2);
    }
}

TEST(a_tombstone_shows_that_its_delete_was_sent_and_is_no_duplicate)
{
    /* Event 1 has been compacted away, 2 has both records, and 3 only its tombstone. The records'
     * keys have another form than the rows'. */
    struct audit audit = audit_new(4096);
    for (int64_t id = 1; id <= 3; id++)
        audit_add(&audit, (struct audit_entry){(uint64_t)id, 1, id, -1, .compacted = true});
    audit_add(&audit, (struct audit_entry){2, 9, 2, 0});
    audit_add(&audit, (struct audit_entry){2, 9, 2, 1, .follows = true});
    audit_add(&audit, (struct audit_entry){3, 9, 3, 3, .follows = true});
    struct audit_report report = conclude(&audit);
    assert_int_equal(report.expired, 1);
    assert_int_equal(report.missing.count + report.duplicated.count + report.disordered.count, 0);
}

/* Each key has two events. Returns how many of each fault it has planted. */
static struct audit_report plant_faults(struct audit *audit, uint64_t seed, int64_t keys)
{
    struct audit_report planted = {0};
    for (int64_t key = 1; key <= keys; key++) {
        uint64_t fault = draw(&seed, 20);
        planted.missing.count += fault == 0;
        planted.duplicated.count += fault == 1;
        planted.disordered.count += fault == 2;
        for (int64_t turn = 0; turn < 2; turn++) {
            struct audit_entry entry = {draw(&seed, UINT64_MAX), (uint64_t)key, 2 * key + turn, -1};
            audit_add(audit, entry);
            entry.offset = 2 * key + (fault == 2 ? 1 - turn : turn);
            for (uint64_t copies = turn && fault < 2 ? 2 * fault : 1; copies--; entry.offset += 9)
                audit_add(audit, entry);
        }
    }
    return planted;
}

TEST(an_audit_finds_every_planted_fault_whatever_its_memory)
{
    for (uint64_t seed = 1; seed <= 40; seed++) {
        uint64_t sizes = seed;
        int64_t keys = (int64_t)draw(&sizes, 1500);
        struct audit audit = audit_new((size_t)1 << seed / 2);
        struct audit_report planted = plant_faults(&audit, seed, keys);
        struct audit_report found = conclude(&audit);
        assert_int_equal(found.rows, 2 * keys);
        assert_int_equal(found.unknown, 0);
        assert_int_equal(found.missing.count, planted.missing.count);
        assert_int_equal(found.duplicated.count, planted.duplicated.count);
        assert_int_equal(found.disordered.count, planted.disordered.count);
    }
}

TEST(an_audit_without_room_for_its_file_gives_no_verdict)
{
    char *before = memory_text(getenv("TMPDIR"));
    setenv("TMPDIR", "/no/such/folder", 1);
    struct audit audit = audit_new(400);
    plant_faults(&audit, 1, 100);
    struct audit_report report;
    struct error error;
    assert_false(audit_conclude(&audit, false, &report, &error));
    setenv("TMPDIR", before ? before : "", 1);
    free(before);
    assert_has(error.message, "/no/such/folder: No such file");
    assert_has(error.hint, "TMPDIR");
}
