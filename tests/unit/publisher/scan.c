/* The scan against a model of a table, in virtual time. There is no fallback poll to mend a miss.
 */
#include "publisher/policy/scan.h"
#include "support/test.h"

#define ROWS 400
#define KEYS 6

enum state { UNUSED, OPEN, PENDING, ROLLED_BACK, CLAIMED, DELIVERED };

struct model {
    uint64_t seed;
    struct {
        enum state state;
        size_t key;
        bool holder;
    } rows[ROWS + 1];
    int64_t last_value;
    int64_t held_from[KEYS]; /* a quarantined row; 0 if there is none */
    int64_t last_sent[KEYS];
    struct scan scan;
    struct scan_read read;
};

/* Writers of one key take turns. */
static void write_or_end(struct model *m, size_t key, bool may_begin)
{
    for (int64_t id = 1; id <= m->last_value; id++) {
        if (m->rows[id].state == OPEN && m->rows[id].key == key) {
            m->rows[id].state = draw(&m->seed, 5) ? PENDING : ROLLED_BACK;
            return;
        }
    }
    if (may_begin && m->last_value < ROWS) {
        m->rows[++m->last_value].state = OPEN;
        m->rows[m->last_value].key = key;
    }
}

static void probe(struct model *m)
{
    bool none = true;
    bool ended = true;
    for (int64_t id = 1; id <= m->last_value; id++) {
        none = none && m->rows[id].state != OPEN;
        ended = ended && !(m->rows[id].state == OPEN && m->rows[id].holder);
    }
    if (scan_probed(&m->scan, m->last_value, none, ended))
        for (int64_t id = 1; id <= m->last_value; id++)
            m->rows[id].holder = m->rows[id].state == OPEN;
}

static void claim(struct model *m, bool may_fail)
{
    struct ranges found = {0};
    uint64_t left = 1 + draw(&m->seed, 8);
    int64_t through = INT64_MAX;
    scan_begin_read(&m->scan, &m->read);
    for (int64_t id = 1; id <= m->last_value && through == INT64_MAX; id++) {
        if (m->rows[id].state != PENDING || m->held_from[m->rows[id].key] ||
            !ranges_have(&m->read.ranges, id))
            continue;
        ranges_append(&found, id, id);
        through = --left ? through : id;
    }
    assert_true(scan_end_read(&m->scan, &m->read, &found, through));
    bool bad = may_fail && found.count && draw(&m->seed, 20) == 0;
    for (int64_t id = 1; id <= m->last_value && !bad; id++) {
        if (!ranges_have(&found, id))
            continue;
        assert_true(id > m->last_sent[m->rows[id].key]);
        m->last_sent[m->rows[id].key] = id;
        m->rows[id].state = CLAIMED;
    }
    /* A batch with a bad row is released whole. */
    if (bad) {
        m->held_from[m->rows[found.items->last].key] = found.items->last;
        scan_restart(&m->scan);
    }
    ranges_free(&found);
}

static void settle(struct model *m)
{
    for (int64_t id = 1; id <= m->last_value; id++) {
        if (m->rows[id].state == CLAIMED && draw(&m->seed, 2)) {
            m->rows[id].state = DELIVERED;
            scan_settled(&m->scan, id);
        }
    }
}

static void set_free(struct model *m, size_t key)
{
    if (m->held_from[key])
        scan_restart(&m->scan);
    m->held_from[key] = 0;
}

TEST(every_committed_row_is_claimed_once_and_in_its_keys_order)
{
    for (uint64_t seed = 0; seed < 100; seed++) {
        struct model m = {.seed = seed};
        scan_init(&m.scan, seed % 10 != 0);
        for (int step = 0; step < 2000; step++) {
            uint64_t move = draw(&m.seed, 20);
            size_t key = draw(&m.seed, 1 + draw(&m.seed, KEYS));
            if (move < 10)
                write_or_end(&m, key, true);
            else if (move < 14)
                claim(&m, seed % 2);
            else if (move < 17)
                probe(&m);
            else if (move < 19)
                settle(&m);
            else
                set_free(&m, key);
        }
        for (size_t key = 0; key < KEYS; key++) {
            write_or_end(&m, key, false);
            set_free(&m, key);
        }
        for (int i = 0; i < ROWS; i++) {
            probe(&m);
            claim(&m, false);
        }
        for (int64_t id = 1; id <= m.last_value; id++)
            assert_int_not_equal(m.rows[id].state, PENDING);
        /* And nothing that is past is looked at again. */
        assert_true(!m.scan.has_floor ||
                    (m.scan.holes.count == 1 && m.scan.holes.items->first == m.last_value + 1));
        ranges_free(&m.read.ranges);
        scan_free(&m.scan);
    }
}

TEST(ranges_behave_like_a_set)
{
    uint64_t seed = 1;
    struct ranges ranges = {0};
    bool has[80] = {0};
    for (int step = 0; step < 3000; step++) {
        int64_t first = (int64_t)draw(&seed, 70);
        int64_t last = first + (int64_t)draw(&seed, 10);
        bool adds = draw(&seed, 2);
        (adds ? ranges_add : ranges_remove)(&ranges, first, last);
        for (int64_t id = 0; id < 80; id++) {
            has[id] = id >= first && id <= last ? adds : has[id];
            assert_int_equal(ranges_have(&ranges, id), has[id]);
        }
        for (size_t i = 1; i < ranges.count; i++)
            assert_true(ranges.items[i].first > ranges.items[i - 1].last + 1);
    }
    ranges_free(&ranges);
}
