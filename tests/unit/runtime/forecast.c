/* A forecast of a refusal costs a row an attempt, so it must never be wrong. */
#include "runtime/kafka/forecast.h"
#include "support/test.h"

#include <lz4frame.h>

#define HOUR_MS INT64_C(3600000)
/* of a record batch */
#define HEADER_SIZE 61

/* Random runs of bytes, and repeats of earlier ones in the share that the seed chooses. */
static void add_value(struct buffer *value, uint64_t *seed)
{
    size_t size = 200 + draw(seed, 1 << (8 + draw(seed, 11)));
    uint64_t repeats = draw(seed, 4);
    uint64_t alphabet = UINT64_C(2) << draw(seed, 8);
    while (value->size < size) {
        size_t run = 1 + draw(seed, 40);
        size_t from =
            value->size > run && draw(seed, 4) < repeats ? draw(seed, value->size - run) : SIZE_MAX;
        for (size_t i = 0; i < run; i++)
            buffer_add_char(value,
                            from == SIZE_MAX ? (char)draw(seed, alphabet) : value->data[from + i]);
    }
}

/* As librdkafka does it, after a record's few bytes of framing. */
static size_t batch_size(struct slice value)
{
    const LZ4F_preferences_t preferences = {.frameInfo.blockMode = LZ4F_blockIndependent};
    struct buffer framed = {0};
    buffer_add(&framed, "\x7f\0\0\0\1\x7e", 6);
    buffer_add(&framed, value.data, value.size);
    size_t room = LZ4F_compressFrameBound(framed.size, &preferences);
    char *frame = memory_zeroed(room, 1);
    size_t size = LZ4F_compressFrame(frame, room, framed.data, framed.size, &preferences);
    size = size < framed.size ? size : framed.size;
    free(frame);
    buffer_free(&framed);
    return HEADER_SIZE + size;
}

TEST(a_record_is_forecast_too_large_only_if_it_is_and_always_if_it_is_by_far)
{
    for (uint64_t first = 0; first < 400; first++) {
        uint64_t seed = first;
        struct buffer value = {0};
        add_value(&value, &seed);
        const struct record record = {.value = buffer_slice(&value)};
        size_t size = batch_size(record.value);
        assert_false(forecast_too_large(&record, BATCH_CODEC_LZ4, size));
        assert_true(forecast_too_large(&record, BATCH_CODEC_LZ4, (size - HEADER_SIZE) / 2));
        assert_false(forecast_too_large(&record, BATCH_CODEC_NONE, value.size));
        assert_true(forecast_too_large(&record, BATCH_CODEC_NONE, value.size - 1));
        assert_false(forecast_too_large(&record, BATCH_CODEC_OTHER, 1));
        buffer_free(&value);
    }
}

TEST(sizes_are_forecast_only_for_a_compression_that_is_known)
{
    struct pairs properties = {0};
    assert_int_equal(forecast_codec(&properties), BATCH_CODEC_LZ4);
    pairs_set(&properties, "compression.type", "zstd");
    assert_int_equal(forecast_codec(&properties), BATCH_CODEC_OTHER);
    pairs_set(&properties, "compression.type", "none");
    assert_int_equal(forecast_codec(&properties), BATCH_CODEC_NONE);
    pairs_set(&properties, "compression.type", "lz4");
    pairs_set(&properties, "compression.level", "9");
    assert_int_equal(forecast_codec(&properties), BATCH_CODEC_OTHER);
    pairs_free(&properties);
}

TEST(a_timestamp_is_forecast_untimely_only_well_outside_the_limits)
{
    const int64_t now = 1000 * HOUR_MS;
    assert_true(forecast_untimely(&(struct record){.time_ms = now + 2 * HOUR_MS}, now, HOUR_MS, 0));
    assert_true(forecast_untimely(&(struct record){.time_ms = now - 2 * HOUR_MS}, now, 0, HOUR_MS));
    assert_false(
        forecast_untimely(&(struct record){.time_ms = now + HOUR_MS + 9}, now, HOUR_MS, 0));
    assert_false(forecast_untimely(&(struct record){.time_ms = 1}, now, HOUR_MS, INT64_MAX));
    assert_false(forecast_untimely(&(struct record){.time_ms = 0}, now, HOUR_MS, HOUR_MS));
}
