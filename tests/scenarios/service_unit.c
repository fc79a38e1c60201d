/* The command lines of deploy/pgcrier.service, with the input and the variables that systemd gives
 * them. Its sandbox is not part of this. */
#include "scenarios/reloading.h"

static struct process *start_line(struct world *w, const char *name, pid_t main_pid)
{
    const char *line = strstr(file_read(SOURCE_DIR "/deploy/pgcrier.service"), text("\n%s=", name));
    require(line, "the unit has no %s", name);
    line = strchr(line, '=') + 1;
    line = replace_all(text("%.*s", (int)strcspn(line, "\n"), line), "$$", "$");
    const char *script = text("%s/%s.sh", w->folder, name);
    file_write(script, text("export PATH='" BINARY_DIR "':$PATH RUNTIME_DIRECTORY='%s/run' "
                            "MAINPID=%ld\nexec %s <'%s/pgcrier.yaml'\n",
                            w->folder, (long)main_pid, line, w->folder));
    return start_program(w, "sh", script);
}

static void reload_unit(struct world *w, const struct process *sidecar, const char *yaml)
{
    size_t ended = reloads_ended(sidecar);
    rewrite_settings(w, yaml);
    assert_int_equal(process_wait(start_line(w, "ExecReload", sidecar->pid)), 0);
    await(reloads_ended(sidecar) > ended);
}

SCENARIO(the_systemd_units_commands_start_a_sidecar_and_reload_its_copy_of_the_settings)
{
    stage_events(w, "", "");
    folder_make(text("%s/run", w->folder));
    assert_int_equal(process_wait(start_line(w, "ExecStartPre", 0)), 0);
    struct process *sidecar = start_line(w, "ExecStart", 0);
    await_asleep(w);

    reload_unit(w, sidecar, "tabel: outbox");
    assert_has(log_of(sidecar), "run/pgcrier.yaml:1: unknown setting tabel");
    reload_unit(w, sidecar, "layout: events\ntopic: '@T'\ntable: [outbox, extra]");
    assert_has(log_of(sidecar), "public.extra: added");
    insert(w, 10, 2);
    assert_int_equal(judge_delivered(w), 0);
    stop(sidecar);
}
