/* The log, with a reader that goes away and comes back. */
#include "runtime/log.h"
#include "support/test.h"

#include <poll.h>
#include <unistd.h>

#define LINES 4000

static void read_until(int pipe, struct buffer *seen, const char *part)
{
    while (!strstr(buffer_text(seen), part)) {
        assert_int_equal(poll(&(struct pollfd){.fd = pipe, .events = POLLIN}, 1, 20000), 1);
        ssize_t size = read(pipe, buffer_room(seen, 65536), 65536);
        assert_true(size > 0);
        seen->size += (size_t)size;
    }
}

TEST(lines_that_nobody_reads_are_dropped_whole_and_counted)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    FILE *stream = fdopen(ends[1], "w");
    struct log *log = log_new(stream, LOG_LEVEL_INFO, LOG_FORMAT_TEXT);
    int last_kept = 0;
    for (int i = 0; i < LINES; i++) {
        uint64_t before = log_dropped(log);
        log_write(log, LOG_LEVEL_INFO, "test", "%500d.", i);
        last_kept = log_dropped(log) == before ? i : last_kept;
    }
    uint64_t dropped = log_dropped(log);
    assert_in_range(dropped, LINES / 4, LINES - 1000);

    struct buffer seen = {0};
    read_until(ends[0], &seen, text(" %d.\n", last_kept));
    log_flush(log);
    log_write(log, LOG_LEVEL_INFO, "test", "back");
    read_until(ends[0], &seen, "back\n");
    assert_int_equal(count_of(buffer_text(&seen), ".\n"), LINES - dropped);
    uint64_t told = 0;
    for (const char *at = buffer_text(&seen); (at = strstr(at, "warning log: ")); at++)
        told += strtoull(at + strlen("warning log: "), NULL, 10);
    assert_int_equal(told, dropped);
    buffer_free(&seen);
    log_free(log);
    fclose(stream);
    close(ends[0]);
}
