#include "runtime/text.h"
#include "runtime/backoff.h"
#include "runtime/codec.h"
#include "runtime/json.h"
#include "runtime/pg/quote.h"
#include "runtime/pg/result.h"
#include "runtime/redact.h"
#include "support/test.h"

#include <time.h>

TEST(times_agree_with_the_c_library)
{
    uint64_t seed = 1;
    struct buffer out = {0};
    for (int i = 0; i < 20000; i++) {
        time_t seconds = (time_t)draw(&seed, 280000000000) - 30000000000;
        char expected[40];
        strftime(expected, sizeof expected, "%Y-%m-%dT%H:%M:%S.000007", gmtime(&seconds));
        out.size = 0;
        assert_true(text_add_time(&out, seconds * 1000000 + 7));
        assert_string_equal(buffer_text(&out), expected);
    }
    assert_false(text_add_time(&out, INT64_MAX));
    buffer_free(&out);
}

TEST(text_stays_text)
{
    struct buffer out = {0};
    text_add_json(&out, slice_of("a long \"é\"\\\n\1"));
    text_add_printable(&out, slice_of(" \033[2Jé\xff\xc2\x9b "));
    text_add_base64(&out, slice_of("fooba"));
    quote_add_name(&out, "a\"b");
    quote_add_literal(&out, "'\\");
    quote_add_dollars(&out, "$code$");
    assert_string_equal(buffer_text(&out),
                        "\"a long \\\"é\\\"\\\\\\n\\u0001\" \\x1b[2Jé\\xff\\xc2\\x9b "
                        "Zm9vYmE=\"a\"\"b\"E'''\\\\'$code1$$code$$code1$");
    assert_int_equal(text_hash(0, slice_of("a")), UINT64_C(0xaf63dc4c8601ec8c));
    buffer_free(&out);
}

TEST(json_members_come_as_they_are_written)
{
    struct json_members members = {
        .rest = slice_of(" {\"a\\ud83d\\ude00\" : 1.10, \"b\":[\"]\",{}]} ")};
    struct slice name;
    struct slice value;
    struct buffer out = {0};
    assert_true(json_next_member(&members, &name, &value) && slice_is(value, "1.10") &&
                json_add_unquoted(&out, name));
    assert_string_equal(buffer_text(&out), "a😀");
    assert_true(json_next_member(&members, &name, &value) && slice_is(value, "[\"]\",{}]"));
    assert_false(json_next_member(&members, &name, &value) || members.malformed);
    static const char *const BAD[] = {"", "[]", "{", "{\"a\"}", "{\"a\":1,}", "{}x", "{1:2}"};
    for (size_t i = 0; i < COUNT_OF(BAD); i++) {
        for (members = (struct json_members){.rest = slice_of(BAD[i])};
             json_next_member(&members, &name, &value);)
            continue;
        assert_true(members.malformed);
    }
    buffer_free(&out);
}

TEST(passwords_are_redacted_however_they_are_written)
{
    struct list secrets = {0};
    struct buffer out = {0};
    list_add(&secrets, "abc");
    list_add(&secrets, "cde");
    redact(&out, "postgresql://app:p@ss@db/shop Password = 'a \\' b' x?password=q&y abcde",
           &secrets);
    assert_string_equal(buffer_text(&out),
                        "postgresql://app:***@db/shop Password = *** x?password=***&y ***");
    buffer_free(&out);
    list_free(&secrets);
}

TEST(a_secret_that_a_message_cuts_short_is_redacted_too)
{
    const char *token = text("tok%0700d", 7);
    struct list secrets = {0};
    struct buffer out = {0};
    list_add(&secrets, token);
    redact(&out, text("took %.600s; then %.9s", token, token), &secrets);
    assert_string_equal(buffer_text(&out), "took ***; then ***");
    buffer_free(&out);
    list_free(&secrets);
}

TEST(each_codec_round_trips_within_a_limit_and_notices_a_cut)
{
    struct slice value = slice_of(text("%100000d", 7));
    for (enum compression kind = COMPRESSION_GZIP; kind <= COMPRESSION_LZ4_BLOCK; kind++) {
        struct compressor compressor = {.kind = kind};
        struct buffer packed = {0};
        struct buffer out = {0};
        struct slice encoding = slice_of(codec_encoding(kind));
        compressor_run(&compressor, value, &packed);
        assert_true(codec_expand(encoding, buffer_slice(&packed), value.size, &out) &&
                    slice_is(buffer_slice(&out), value.data));
        assert_false(codec_expand(encoding, buffer_slice(&packed), value.size - 1, &out));
        assert_false(
            codec_expand(encoding, (struct slice){packed.data, packed.size - 1}, value.size, &out));
        compressor_free(&compressor);
        buffer_free(&packed);
        buffer_free(&out);
    }
}

TEST(backoff_doubles_up_to_its_limit_with_jitter)
{
    const struct backoff backoff = {1000, 30000, 2, 0.2};
    assert_int_equal(backoff_delay(&backoff, 1, 0.5), 1000);
    assert_int_equal(backoff_delay(&backoff, 3, 0), 3200);
    assert_int_equal(backoff_delay(&backoff, UINT64_MAX, 1), 36000);
}

TEST(errors_are_classed_by_sqlstate)
{
    assert_int_equal(pg_error_class("57P01"), ERROR_CONNECTION);
    assert_int_equal(pg_error_class("25006"), ERROR_CONNECTION);
    assert_int_equal(pg_error_class("57014"), ERROR_TRANSIENT);
    assert_int_equal(pg_error_class("22021"), ERROR_ROW);
    assert_int_equal(pg_error_class("42501"), ERROR_FATAL);
}
