/* A sidecar that is held up from outside does no harm, and leaves nothing behind. */
#include "scenarios/world.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define SIDECAR_SESSIONS "SELECT FROM pg_stat_activity WHERE application_name = 'pgcrier'"

/* Makes the next process's file with that ending a pipe. Returns the end to read it from. */
static int pipe_for_next_process(struct world *w, const char *ending)
{
    const char *path = text("%s/pgcrier%03zu.%s", w->folder, w->process_count, ending);
    assert_int_equal(mkfifo(path, 0600), 0);
    return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

/* Whoever looks at the process's file later must not wait for a pipe. */
static void forget_pipe(const char *path)
{
    unlink(path);
    file_write(path, "");
}

static const char *drain_pipe(int pipe)
{
    struct buffer taken = {0};
    for (ssize_t size; (size = read(pipe, buffer_room(&taken, 65536), 65536)) > 0;)
        taken.size += (size_t)size;
    return keep(buffer_take(&taken));
}

SCENARIO(a_log_that_nobody_reads_holds_nothing_up)
{
    stage_events(w, "", "");
    int pipe = pipe_for_next_process(w, "log");
    assert_true(fcntl(pipe, F_SETPIPE_SZ, 4096) > 0);
    struct process *sidecar = start(w, "run --log-level debug -X debug=all");
    forget_pipe(sidecar->log);
    sql(w, "INSERT INTO outbox (topic, key, payload) SELECT 'il legal', i, '1' FROM "
           "generate_series(1, 600) i");
    await(number(w, "SELECT count(*) FROM pgcrier.failure") == 600);
    insert(w, 1, 1);
    await(holds(w, "EXISTS (SELECT FROM outbox WHERE @SENT)"));
    stop(sidecar);
    close(pipe);
}

SCENARIO(a_stop_is_obeyed_while_nobody_reads_standard_output)
{
    configure(w, "table: outbox\nlayout: events\ntopic: '@T'\nsink: stdout\nshutdown_grace: 2s");
    command(w, 0, "migrate");
    insert(w, 5000, 10);
    int pipe = pipe_for_next_process(w, "out");
    struct process *sidecar = start(w, "run");
    forget_pipe(sidecar->out);
    await(holds(w, "EXISTS (TABLE pgcrier.claim)"));
    uv_sleep(300);
    process_end(sidecar, SIGTERM);
    assert_true((int64_t)count_of(drain_pipe(pipe), "\n") >= 5000 - pending(w));
    assert_true(pending(w) > 0);
    close(pipe);
}

SCENARIO(a_sidecar_that_freezes_in_a_large_read_over_a_unix_socket_blocks_no_writer)
{
    stage_events(w, "", "");
    sql(w, text("INSERT INTO outbox (key, payload) SELECT 'k', %s FROM generate_series(1, 8)",
                noise(900000)));
    sql(w, "SELECT pgcrier.pause('outbox')");
    struct process *sidecar = start(w, text("run --database-url 'host=%s port=%d user=postgres'",
                                            w->postgres.folder, w->postgres.port));
    owner(w);
    PGconn *other = db_connect(w->postgres.url);
    const char *sending = "EXISTS (" SIDECAR_SESSIONS " AND wait_event = 'ClientWrite')";
    sql(w, "SELECT pgcrier.resume('outbox')");
    for (uint64_t deadline = timer_now() + PATIENCE_MS;; uv_sleep(2)) {
        require(timer_now() < deadline, "it was never caught in a read");
        signal_send(sidecar->pid, SIGSTOP);
        uv_sleep(100);
        if (holds(w, sending))
            break;
        signal_send(sidecar->pid, SIGCONT);
        if (pending(w) == 0)
            sql(w, "INSERT INTO outbox (key, payload) SELECT key, payload FROM outbox LIMIT 8");
    }
    db_run(other, "SET lock_timeout = '12s'");
    db_run(other, "ALTER TABLE outbox ADD COLUMN note text");
    PQfinish(other);
    insert(w, 1, 1);
    signal_send(sidecar->pid, SIGCONT);
    judge_delivered(w);
    process_end(sidecar, SIGKILL);
    await_within(HEALTHY_ROW_MS, !holds(w, "EXISTS (" SIDECAR_SESSIONS ")"));
}

SCENARIO(a_stop_while_a_synchronous_standby_is_away_leaves_no_backend)
{
    stage_events(w, "", "shutdown_grace: 2s");
    sql(w, "SET synchronous_commit = local");
    for (int rows = 0; rows <= 1; rows++) {
        sql(w, "ALTER SYSTEM RESET synchronous_standby_names");
        sql(w, "SELECT pg_reload_conf()");
        struct process *sidecar = start(w, "run");
        await_asleep(w);
        sql(w, "ALTER SYSTEM SET synchronous_standby_names = 'away'");
        sql(w, "SELECT pg_reload_conf()");
        uv_sleep(300);
        if (rows) {
            insert(w, rows, 1);
            await(holds(w, "EXISTS (" SIDECAR_SESSIONS " AND wait_event = 'SyncRep')"));
        }
        process_end(sidecar, SIGTERM);
        await_within(HEALTHY_ROW_MS, !holds(w, "EXISTS (" SIDECAR_SESSIONS ")"));
    }
    /* The row was never safe, so cancelling the wait must not have let it out. */
    assert_int_equal(records(w, "@T").count, 0);
}

SCENARIO(libpq_variables_and_service_files_are_honoured)
{
    stage_events(w, "", "");
    const char *detour;
    struct proxy *proxy = database_proxy(w, &detour);
    const char *plain = w->environment;
    w->environment = text("%s PGTARGETSESSIONATTRS=standby", plain);
    assert_has(log_of(command(w, 1, "status")), "not in hot standby");
    const char *services = text("%s/services", w->folder);
    file_write(
        services,
        text("[mine]\nhost=127.0.0.1\nport=%d\nuser=postgres\ntarget_session_attrs=standby\n",
             w->postgres.port));
    w->environment = text("%s PGSERVICEFILE=%s", plain, services);
    assert_has(log_of(command(w, 1, "status --database-url service=mine")), "not in hot standby");

    /* By default it gives up after 4 s. */
    w->environment = text("%s PGCONNECT_TIMEOUT=30", plain);
    proxy_set(proxy, PROXY_STALL);
    struct process *status = start(w, text("status %s", detour));
    uv_sleep(5000);
    proxy_set(proxy, PROXY_PASS);
    assert_int_equal(process_wait(status), 0);
    assert_int_equal(proxy_connections(proxy), 1);
}
