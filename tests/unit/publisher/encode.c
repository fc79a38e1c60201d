#include "publisher/sink/stdout.h"
#include "support/test.h"
#include "unit/fixture.h"

/* The record as the stdout sink writes it, or the tag of its flaw. Closes the fixture. */
static const char *encode(struct fixture *fixture)
{
    struct encoded encoded;
    struct buffer line = {0};
    encoder_run(&fixture->encoder, fixture->rows, &encoded);
    if (encoded.flaw_count)
        buffer_add_text(&line, encoded.flaws->flaw.tag);
    else
        sink_add_line(&line, encoded.records);
    encoded_free(&encoded);
    fixture_close(fixture);
    return replace_all(keep(buffer_take(&line)), "\\\"", "'");
}

static const char *encode_entity(const char *flags, const char *change, const char *value)
{
    struct fixture fixture;
    fixture_open(&fixture, text("--table orders_outbox --entity-state u_r_l_path=text%s", flags));
    fixture_set(&fixture, ROLE_ENTITY_ID, slice_of("7"));
    fixture_set(&fixture, ROLE_ENTITY_TYPE, slice_of("Order"));
    fixture_set(&fixture, ROLE_CHANGE_TYPE, slice_of(change));
    fixture_set(&fixture, ROLE_TIMESTAMP, slice_of("\1"));
    fixture_set(&fixture, ROLE_STATE, slice_of(value));
    return encode(&fixture);
}

TEST(each_entity_format_writes_its_own_names)
{
    assert_has(encode_entity("", "insert", "x"),
               "'sequence':42,'entity_type':'Order','entity_id':'7','change_type':'Created'");
    assert_has(encode_entity("", "Updated", NULL), "'state':{'u_r_l_path':null}}");
    assert_has(encode_entity(" --entity-names u_r_l_path=p", "Updated", "x"), "'state':{'p':'x'}}");
    assert_has(
        encode_entity(" --format raytree", "Deleted", "x"),
        "{'state':{'urlPath':'x'},'id':42,'entityType':'Order','entityId':'7','changeType':2");
    assert_has(encode_entity(" --format cloudevents", "Deleted", "x"),
               "\"ce_type\":\"Order.Deleted\",\"ce_time\":\"2000-01-01T00:00:00.000001Z\"");
}

TEST(a_row_that_cannot_be_sent_gets_a_flaw)
{
    assert_string_equal(encode_entity("", "Upserted", "x"), "bad_change_type");
    assert_string_equal(encode_entity(" -X message.max.bytes=1000", "Created", text("%1000s", "")),
                        "too_large");
    static const char *const CASES[][3] = {{"a b", "{}", "bad_topic"},
                                           {"t", "[]", "bad_headers"},
                                           {"t", "{\"a\":\"\\ud800\"}", "bad_headers"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct fixture fixture;
        fixture_open(&fixture, "--table outbox --layout events");
        fixture_set(&fixture, ROLE_TOPIC, slice_of(CASES[i][0]));
        fixture_set(&fixture, ROLE_HEADERS, slice_of(CASES[i][1]));
        assert_string_equal(encode(&fixture), CASES[i][2]);
    }
}

TEST(a_compressed_cloudevent_is_called_json_only_where_the_protocol_names_the_compression)
{
    static const char *const CASES[][2] = {
        {"", "application/json"},
        {" --compression gzip", "application/octet-stream"},
        {" --compression lz4 --sink stdout", "application/octet-stream"},
        {" --compression gzip --sink webhook --webhook-url http://127.0.0.1/", "application/json"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_has(encode_entity(text(" --format cloudevents%s", CASES[i][0]), "Created", "x"),
                   CASES[i][1]);
}
