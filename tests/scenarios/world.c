#include "scenarios/world.h"

#include "support/far_end.h"

void world_open(struct world *w, const char *folder, const char *name,
                const struct postgres *original)
{
    w->folder = folder_make(folder);
    w->topic = name;
    w->topics = "";
    w->brokers = w->broker->address;
    w->postgres = postgres_make(text("%s/pg", folder), original);
    postgres_start(&w->postgres);
    w->db = db_connect(w->postgres.url);
    w->environment =
        text("PGCRIER_DATABASE_URL=%s PGCRIER_BROKERS=%s", w->postgres.url, w->brokers);
}

void world_close(struct world *w)
{
    for (size_t i = 0; i < w->proxy_count; i++)
        proxy_set(w->proxies[i], PROXY_PASS);
    for (size_t i = 0; i < w->process_count; i++)
        if (process_is_running(&w->processes[i]))
            kill(w->processes[i].pid, SIGTERM);
    for (size_t i = 0; i < w->process_count; i++)
        process_end(&w->processes[i], SIGTERM);
    process_end(&w->helper, SIGKILL);
    far_end_close(w->far_end);
    PQfinish(w->db);
    postgres_crash(&w->postgres);
    for (size_t i = 0; i < w->proxy_count; i++)
        proxy_stop(w->proxies[i]);
    for (const struct process *process = w->processes; process < w->processes + w->process_count;
         process++) {
        assert_lacks(log_of(process), "Sanitizer");
        assert_lacks(log_of(process), "runtime error:");
        require(process->status <= 2 || process->status == 128 + SIGKILL ||
                    process->status == 128 + SIGTERM,
                "%s ended with %d", process->log, process->status);
    }
}

void world_reconnect(struct world *w)
{
    PQfinish(w->db);
    w->db = db_connect(w->postgres.url);
}

void world_reconfigure(struct world *w, const char *lines)
{
    postgres_stop(&w->postgres);
    postgres_configure(&w->postgres, lines);
    postgres_start(&w->postgres);
    world_reconnect(w);
}

const char *expand(const struct world *w, const char *written)
{
    return replace_all(written, "@T", w->topic);
}

const char *sql(struct world *w, const char *statements)
{
    if (strstr(statements, "@SENT"))
        statements = replace_all(statements, "@SENT", checker_sent(w->db, "outbox"));
    return db_run(w->db, expand(w, statements));
}

int64_t number(struct world *w, const char *query)
{
    const char *value = sql(w, query);
    require(value, "no value from: %s", query);
    return strtoll(value, NULL, 10);
}

bool holds(struct world *w, const char *condition)
{
    return number(w, text("SELECT ((%s) IS TRUE)::int", condition));
}

void configure(struct world *w, const char *yaml)
{
    file_write(text("%s/pgcrier.yaml", w->folder), expand(w, yaml));
    w->environment = text("%s PGCRIER_CONFIG=%s/pgcrier.yaml", w->environment, w->folder);
}

struct process *start_program(struct world *w, const char *program, const char *arguments)
{
    require(w->process_count < MAX_PROCESSES, "too many processes");
    struct process *process = &w->processes[w->process_count];
    *process = process_start(AS_ME, text("%s/pgcrier%03zu", w->folder, w->process_count),
                             text("%s %s %s", w->environment, program, expand(w, arguments)));
    w->process_count++;
    return process;
}

struct process *start(struct world *w, const char *arguments)
{
    /* Another build shows whether a scenario fails without the change that it tests. */
    const char *other = getenv("TEST_PGCRIER");
    return start_program(w, other ? other : BINARY_DIR "/pgcrier", arguments);
}

struct process *command(struct world *w, int status, const char *arguments)
{
    struct process *process = start(w, arguments);
    require(process_wait(process) == status, "pgcrier %s\nended with %d, not %d:\n%s", arguments,
            process->status, status, output_of(process));
    return process;
}

const char *log_of(const struct process *process)
{
    return file_read(process->log);
}

const char *output_of(const struct process *process)
{
    return file_read(process->out);
}

bool logged(const struct process *process, const char *part)
{
    return strstr(log_of(process), part) != NULL;
}

void stop(struct process *process)
{
    require(process_is_running(process), "%s had ended already", process->log);
    assert_int_equal(process_end(process, SIGTERM), 0);
}

struct proxy *database_proxy(struct world *w, const char **flag)
{
    int port = port_take();
    *flag =
        text("--database-url 'postgresql://postgres@127.0.0.1:%d/postgres?sslmode=disable'", port);
    return w->proxies[w->proxy_count++] = proxy_start(port, w->postgres.port);
}

struct proxy *kafka_proxy(struct world *w, const char **flag)
{
    const struct node *node = w->broker->nodes;
    /* Without batch compression a trap can see what is sent. */
    *flag =
        text("--brokers 127.0.0.1:%d -X compression.type=none", node->advertised_ports[w->detour]);
    return w->proxies[w->proxy_count++] =
               proxy_start(node->advertised_ports[w->detour], node->detour_ports[w->detour]);
}

void create_topic(struct world *w, const char *name, int partitions, const char *config)
{
    topic_create(w->brokers, expand(w, name), partitions, config);
    w->topics = text("%s %s", w->topics, expand(w, name));
}

struct received_list records(struct world *w, const char *topic)
{
    return topic_read(w->brokers, expand(w, topic));
}

void stage_events(struct world *w, const char *topic_config, const char *settings)
{
    create_topic(w, "@T", 3, topic_config);
    configure(w, text("table: outbox\nlayout: events\ntopic: '@T'\n%s\n", settings));
    command(w, 0, "migrate");
    checker_watch(w->db, "outbox", w->topic, false);
}

void insert(struct world *w, int rows, int keys)
{
    sql(w,
        text("INSERT INTO outbox (key, payload) SELECT 'k' || i %% %d, json_build_object('n', i) "
             "FROM generate_series(0, %d) i",
             keys, rows - 1));
}

const char *noise(int bytes)
{
    return text("(SELECT to_json(string_agg(md5(random()::text), '')) FROM generate_series(1, %d))",
                bytes / 32);
}

int64_t pending(struct world *w)
{
    return number(w, "SELECT count(*) FROM outbox WHERE NOT @SENT");
}

void await_asleep(struct world *w)
{
    await(holds(
        w, "EXISTS (SELECT FROM pg_locks WHERE classid = 1885823858 AND mode = 'ExclusiveLock')"));
}

static struct process *find_owner(struct world *w)
{
    const char *pid = sql(w, "SELECT split_part(owner, ':', 2) FROM pgcrier.lease");
    for (size_t i = 0; pid && i < w->process_count; i++)
        if (w->processes[i].pid == strtol(pid, NULL, 10))
            return &w->processes[i];
    return NULL;
}

struct process *owner(struct world *w)
{
    struct process *found;
    await((found = find_owner(w)));
    return found;
}

struct verdict require_sound(struct verdict verdict)
{
    require(verdict.written > 0, "nothing was written");
    require(!verdict.lost && !verdict.invented && !verdict.disordered,
            "of %zu events, %zu are lost, %zu invented and %zu out of order", verdict.written,
            verdict.lost, verdict.invented, verdict.disordered);
    return verdict;
}

struct verdict judge(struct world *w)
{
    return require_sound(checker_run(w->db, w->brokers, w->topics));
}

size_t judge_delivered(struct world *w)
{
    await(pending(w) == 0);
    return judge(w).duplicates;
}

void assert_unharmed(struct written written)
{
    require(written.commits > 0 && written.failures == 0, "%lu commits, %lu failures: %s",
            (unsigned long)written.commits, (unsigned long)written.failures, written.error);
}
