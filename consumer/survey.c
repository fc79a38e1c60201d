#include "consumer/survey.h"

#define TIMEOUT_MS 3000

struct survey *survey_new(const struct list *names)
{
    struct survey survey = {.topics = memory_zeroed(names->count, sizeof *survey.topics),
                            .ends = rd_kafka_topic_partition_list_new(0)};
    for (size_t i = 0; i < names->count; i++)
        list_add(&survey.names, names->items[i]);
    return memory_copy(&survey, sizeof survey);
}

void survey_run(struct survey *survey, rd_kafka_t *handle)
{
    for (size_t i = 0; i < survey->names.count; i++) {
        struct kafka_description *topic = &survey->topics[i];
        topic->name = survey->names.items[i];
        kafka_describe_topic(handle, topic);
        if (topic->error.class == ERROR_CONNECTION && !topic->partitions)
            return;
        for (int32_t number = 0; number < topic->partitions; number++)
            rd_kafka_topic_partition_list_add(survey->ends, topic->name, number)->offset =
                RD_KAFKA_OFFSET_END;
    }
    /* A partition that gets no answer keeps its negative offset. */
    if (survey->ends->cnt)
        rd_kafka_offsets_for_times(handle, survey->ends, TIMEOUT_MS);
}

int64_t survey_end(const struct survey *survey, const char *topic, int32_t partition)
{
    const rd_kafka_topic_partition_t *found =
        rd_kafka_topic_partition_list_find(survey->ends, topic, partition);
    return found && !found->err ? found->offset : -1;
}

void survey_free(struct survey *survey)
{
    rd_kafka_topic_partition_list_destroy(survey->ends);
    list_free(&survey->names);
    free(survey->topics);
    free(survey);
}
