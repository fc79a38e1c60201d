#include "support/system.h"
#include "support/test.h"

#include <signal.h>

/* Returns what a shell has heard by its end. It lingers after SIGTERM, as a sidecar does. */
static const char *end_a_listener(bool frozen)
{
    const char *folder = folder_temporary();
    struct process shell =
        process_start(AS_ME, text("%s/shell", folder),
                      "sh -c 'trap \"echo thawed\" CONT; trap \"ending=1\" TERM; echo ready; "
                      "until [ $ending ]; do sleep 0.01; done; sleep 0.05'");
    await(strstr(file_read(shell.out), "ready"));
    if (frozen)
        signal_send(shell.pid, SIGSTOP);
    assert_int_equal(process_end(&shell, SIGTERM), 0);
    const char *heard = file_read(shell.out);
    folder_remove(folder);
    return heard;
}

TEST(only_a_frozen_process_is_thawed_on_its_way_out)
{
    assert_lacks(end_a_listener(false), "thawed");
    assert_has(end_a_listener(true), "thawed");
}
