#include "runtime/credential.h"
#include "runtime/shell.h"
#include "support/system.h"
#include "support/test.h"

#include <unistd.h>

TEST(a_secret_lasts_until_its_exp_or_else_a_minute)
{
    /* The claims are {"sub":"dave","exp":1000000000}. */
    const char *token = "eyJhbGciOiJub25lIn0.eyJzdWIiOiJkYXZlIiwiZXhwIjoxMDAwMDAwMDAwfQ.";
    assert_int_equal(credential_life_ms(token, 1000000000 - 7), 7000);
    assert_int_equal(credential_life_ms(token, 0), 3600000);
    assert_int_equal(credential_life_ms(token, 1000000001), 60000);
    assert_int_equal(credential_life_ms("db.example.org:5432/?Action=connect", 0), 60000);
    assert_int_equal(credential_life_ms(".", 0), 60000);
}

/* The secret, or else the error. */
static const char *ask(struct credential *credential, struct log *log)
{
    struct error error;
    char *secret = credential_get(credential, log, &(uint64_t){0}, &error);
    return secret ? keep(secret) : text("%s", error.message);
}

TEST(a_command_that_fails_is_told_by_how_and_never_quoted)
{
    static const char *const CASES[][2] = {
        {"printf '\\357\\273\\277 hunter2\\r\\n'", " hunter2"},
        {"echo hunter2; sleep 1 &", "hunter2"},
        {"echo hunter2; echo hunter2 >&2; exit 3", "it has failed: it exited with status 3"},
        {"echo hunter2; kill -TERM $$", "it has failed: it was ended by signal 15"},
        {"cat", "it has failed: it printed nothing"},
        {"yes hunter2", "it has failed: it printed more than 64 KiB"},
        {"echo hunter2; echo hunter2",
         "it has failed: it printed something other than one line of text"}};
    struct log *log = log_new(NULL, LOG_LEVEL_ERROR, LOG_FORMAT_TEXT);
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct credential *credential = credential_new("it", CASES[i][0], PATIENCE_MS);
        assert_string_equal(ask(credential, log), CASES[i][1]);
        credential_free(credential);
    }
    assert_string_equal(keep(log_redact(log, "a hunter2")), "a***");
    log_free(log);
}

TEST(a_command_that_hangs_is_killed_with_its_children)
{
    struct buffer output = {0};
    struct error error;
    for (uint64_t timeout_ms = 100; output.size == 0; timeout_ms *= 4)
        assert_false(shell_read("sleep 300 & echo $!; wait", timeout_ms, 100, &output, &error));
    assert_has(error.message, "did not end within");
    const char *child = text("/proc/%ld/exe", strtol(buffer_text(&output), NULL, 10));
    await(access(child, F_OK) != 0);
    buffer_free(&output);
}

TEST(a_secret_is_shared_until_a_server_refuses_it)
{
    struct log *log = log_new(NULL, LOG_LEVEL_ERROR, LOG_FORMAT_TEXT);
    struct credential *credential = credential_new("it", "echo $$", PATIENCE_MS);
    const char *first = ask(credential, log);
    uv_sleep(1100);
    assert_string_equal(ask(credential, log), first);
    credential_doubt(credential);
    assert_string_not_equal(ask(credential, log), first);
    credential_free(credential);
    log_free(log);
}
