/* Values by their types, against the C library's arithmetic, and MessagePack's records. */
#include "publisher/encode/typed/decimal.h"
#include "publisher/encode/typed/times.h"
#include "support/test.h"
#include "unit/fixture.h"

#include <inttypes.h>
#include <msgpack.h>
#include <time.h>

__extension__ typedef __int128 wide;

TEST(decimals_are_the_shortest_twos_complement)
{
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        char digits[40] = {0};
        size_t count = 1 + draw(&seed, 34);
        wide expected = 0;
        for (size_t i = 0; i < count; i++) {
            digits[i] = (char)('0' + draw(&seed, 10));
            expected = expected * 10 + (digits[i] - '0');
        }
        size_t whole = 1 + draw(&seed, count);
        bool negative = draw(&seed, 2);
        char spelled[50];
        snprintf(spelled, sizeof spelled, "%s%.*s.%s", negative ? "-" : "", (int)whole, digits,
                 digits + whole);
        struct decimal decimal;
        struct buffer out = {0};
        assert_true(decimal_read(&decimal, slice_of(spelled)));
        decimal_add_unscaled(&out, &decimal, count - whole + 2);
        wide got = out.data[0] & 0x80 ? -1 : 0;
        for (size_t i = 0; i < out.size; i++)
            got = got * 256 + (unsigned char)out.data[i];
        wide shorter = out.size > 1 ? (wide)1 << (8 * out.size - 9) : 0;
        require(got == (negative ? -expected : expected) * 100, "%s", spelled);
        require(got >= shorter || got < -shorter, "%s takes %zu bytes", spelled, out.size);
        buffer_free(&out);
    }
}

TEST(moments_are_read_and_written_as_the_c_library_does)
{
    uint64_t seed = 2;
    for (int round = 0; round < 20000; round++) {
        time_t seconds = ((time_t)draw(&seed, 1 << 30) - (1 << 28)) * 733;
        struct tm parts;
        gmtime_r(&seconds, &parts);
        int year = parts.tm_year + 1900;
        char rest[32];
        char spelled[64];
        strftime(rest, sizeof rest, "-%m-%dT%H:%M:%S", &parts);
        snprintf(spelled, sizeof spelled, "%04d%s.25+00:00%s", year > 0 ? year : 1 - year, rest,
                 year > 0 ? "" : " BC");
        struct moment moment;
        assert_true(times_read_moment(slice_of(spelled), &moment));
        assert_true(moment.days * MICROSECONDS_PER_DAY + moment.time == seconds * 1000000 + 250000);
        struct buffer out = {0};
        times_add_moment(&out, moment, 3);
        snprintf(spelled, sizeof spelled, "%s%04d%s.250Z",
                 year < 0      ? "-"
                 : year > 9999 ? "+"
                               : "",
                 abs(year), rest);
        assert_string_equal(buffer_text(&out), spelled);
        buffer_free(&out);
    }
    int64_t microseconds;
    assert_false(times_read_interval(slice_of("178000000 years"), &microseconds));
    assert_false(times_read_interval(slice_of("infinity"), &microseconds));
}

/* The value as msgpack-c prints it, or the message of the row's flaw. */
static const char *encode_state(const char *flags, const char *types, const char *state)
{
    struct fixture fixture;
    fixture_open(&fixture, text("--table t --entity-capture s --encoding msgpack%s", flags));
    const struct {
        enum role role;
        const char *value;
    } FIELDS[] = {{ROLE_ENTITY_ID, "7"},
                  {ROLE_ENTITY_TYPE, "Order"},
                  {ROLE_CHANGE_TYPE, "Updated"},
                  {ROLE_TIMESTAMP, "\1"},
                  {ROLE_TYPES, replace_all(types, "'", "\"")},
                  {ROLE_WHOLE_STATE, replace_all(state, "'", "\"")}};
    for (size_t i = 0; i < COUNT_OF(FIELDS); i++)
        fixture_set(&fixture, FIELDS[i].role, slice_of(FIELDS[i].value));
    struct encoded encoded;
    encoder_run(&fixture.encoder, fixture.rows, &encoded);
    char printed[1000] = {0};
    if (!encoded.flaw_count) {
        msgpack_unpacked unpacked;
        msgpack_unpacked_init(&unpacked);
        struct slice value = encoded.records->value;
        size_t used = 0;
        assert_int_equal(msgpack_unpack_next(&unpacked, value.data, value.size, &used),
                         MSGPACK_UNPACK_SUCCESS);
        assert_int_equal(used, value.size);
        msgpack_object_print_buffer(printed, sizeof printed, unpacked.data);
        msgpack_unpacked_destroy(&unpacked);
    }
    const char *result =
        replace_all(encoded.flaw_count ? encoded.flaws->flaw.message : printed, "\"", "'");
    encoded_free(&encoded);
    fixture_close(&fixture);
    return result;
}

TEST(msgpack_with_format_raytree_has_raytrees_names)
{
    const char *printed = encode_state(
        " --format raytree", "{'u_r_l_path':'text','total':'numeric(6,2)','grid':'integer[]'}",
        "{'u_r_l_path':'a','total':1.50,'grid':[[1],[null]]}");
    assert_has(printed, "{'Id'=>42, 'EntityType'=>'Order', 'EntityId'=>'7', 'ChangeType'=>1, "
                        "'Timestamp'=>(ext: -1)");
    assert_has(
        printed,
        "'Published'=>false, 'State'=>{'URLPath'=>'a', 'Total'=>'1.50', 'Grid'=>[[1], [nil]]}}");
}

TEST(a_state_that_does_not_suit_its_types_gets_a_flaw)
{
    static const char *const CASES[][3] = {
        {"{'a':'integer'}", "{'a':2147483648}", "column 'a', of type integer, has a value"},
        {"{'a':'real'}", "{'a':'02'}", "not a number"},
        {"{'a':'bytea'}", "{'a':'\\\\x1'}", "cannot be written as MessagePack"},
        {"{'a':'timestamp with time zone'}", "{'a':'infinity'}", "infinite"},
        {"{'a':'integer[]'}", "{'a':[[[[[[[[[[[1]]]]]]]]]]]}", "malformed"},
        {"{'a':'integer'}", "{'b':1}", "whose type is not known"},
        {"{'a':'integer'}", "[]", "not a JSON object"},
        {"{'a':1}", "{}", "types of its state are not known"},
        {"{'a':'integer','b':'boolean'}", "{'b':true}", "'state'=>{'a'=>nil, 'b'=>true}"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_has(encode_state("", CASES[i][0], CASES[i][1]), CASES[i][2]);
}

TEST(settings_that_a_format_or_an_encoding_cannot_honour_are_refused)
{
#define AVRO "--encoding avro --schema-registry-url http://r"
    static const char *const CASES[][2] = {
        {"--encoding protobuf", "need schema_registry.url"},
        {AVRO " --sink stdout", "need sink: kafka"},
        {AVRO " --format raytree", "goes only with"},
        {AVRO " --compression gzip", "compression would hide"},
        {AVRO " --schema-registry-user me", "need each other"},
        {AVRO " --layout events", "only to layout: entity"},
        {"--schema-registry-url http://me:secret@r", "may have no user"},
        {"--format debezium", "needs entity.capture"},
        {"--debezium-decimals string", "need format: debezium"},
        {"--tombstones true --layout events", "only to layout: entity"},
        {"--create-topics --sink stdout", "only to sink: kafka"},
        {"--create-topics-partitions 0", "out of range"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct settings settings;
        struct list problems = {0};
        fixture_load(&settings, text("--table t %s", CASES[i][0]), NULL, &problems);
        require(problems.count, "%s is accepted", CASES[i][0]);
        assert_has(problems.items[0], CASES[i][1]);
        list_free(&problems);
        settings_free(&settings);
    }
}
