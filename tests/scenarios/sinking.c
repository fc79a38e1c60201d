#include "scenarios/sinking.h"

#include "support/rabbit.h"

void open_far_end(struct world *w, const char *sink, int capacity)
{
    if (strcmp(sink, "kafka") == 0) {
        w->far_end = far_kafka(w->broker, w->detour, w->folder);
    } else if (strcmp(sink, "webhook") == 0) {
        w->far_end = far_webhook(w->folder);
    } else if (strcmp(sink, "nats") == 0) {
        w->far_end = far_nats(w->folder);
    } else {
        bool shares = strcmp(sink, "rabbitmq") == 0;
        require(!shares || w->rabbit->folder, "the scenario's name must say rabbitmq");
        w->far_end = far_rabbitmq(shares ? w->rabbit : NULL, w->folder);
    }
    w->environment = text("PGCRIER_DATABASE_URL=%s", w->postgres.url);
    far_end_add_topic(w->far_end, w->topic, capacity);
}

struct proxy *stage_sink(struct world *w, const char *sink, int capacity, const char *settings)
{
    open_far_end(w, sink, capacity);
    struct far_end *end = w->far_end;
    configure(w, text("table: outbox\nlayout: events\ntopic: '@T'\n%s%s\n",
                      far_end_settings(end, end->proxy_port), settings));
    command(w, 0, "migrate");
    checker_watch(w->db, "outbox", w->topic, false);
    return w->proxies[w->proxy_count++] = proxy_start(end->proxy_port, end->port);
}

struct verdict judge_far_end(struct world *w)
{
    return require_sound(far_end_judge(w->far_end, w->db));
}

size_t judge_arrived(struct world *w)
{
    await(pending(w) == 0);
    return judge_far_end(w).duplicates;
}

bool cause_has(struct world *w, const char *part)
{
    const char *cause = sql(w, "SELECT cause FROM pgcrier.report('{public.outbox}', 10)");
    return part ? cause && strcasestr(cause, part) : !cause;
}

void assert_no_failure(struct world *w)
{
    assert_int_equal(number(w, "SELECT count(*) FROM pgcrier.failure"), 0);
    for (size_t i = 0; i < w->process_count; i++)
        assert_lacks(log_of(&w->processes[i]), ", attempt ");
}
