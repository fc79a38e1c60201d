#include "support/debezium.h"

struct process debezium_start(const struct debezium *debezium)
{
    const char *folder = folder_make(debezium->folder);
    file_write(text("%s/log4j2.properties", folder),
               "appender.c.type=Console\nappender.c.name=C\nrootLogger.level=WARN\nrootLogger."
               "appenderRef.c.ref=C\n");
    file_write(
        text("%s/worker.properties", folder),
        text("bootstrap.servers=%s\nlisteners=http://127.0.0.1:%d\nplugin.discovery=service_load\n"
             "key.converter=org.apache.kafka.connect.storage.StringConverter\n"
             "value.converter=org.apache.kafka.connect.storage.StringConverter\n"
             "offset.storage.file.filename=%s/offsets\n%s\n",
             debezium->brokers, port_take(), folder, debezium->worker));
    file_write(
        text("%s/connector.properties", folder),
        text("name=peer\nconnector.class=io.debezium.connector.postgresql.PostgresConnector\n"
             "database.hostname=127.0.0.1\ndatabase.port=%d\ndatabase.user=postgres\ndatabase."
             "dbname=postgres\n"
             "topic.prefix=peer\nplugin.name=pgoutput\nsnapshot.mode=no_data\ntombstones.on.delete="
             "false\n"
             "table.include.list=public.%s\nslot.name=%s\npublication.name=%s\npublication."
             "autocreate.mode=filtered\n"
             "transforms=outbox\ntransforms.outbox.type=io.debezium.transforms.outbox."
             "EventRouter\n%s\n",
             debezium->postgres->port, debezium->table, debezium->table, debezium->table,
             debezium->connector));
    struct process process =
        process_start(AS_ME, text("%s/connect", folder),
                      text("java %s -Dlog4j2.configurationFile=%s/log4j2.properties -cp '%s/*' "
                           "org.apache.kafka.connect.cli.ConnectStandalone "
                           "%s/worker.properties %s/connector.properties",
                           debezium->jvm, folder, setting("TEST_PEER_JARS"), folder, folder));
    PGconn *db = db_connect(debezium->postgres->url);
    const char *streams =
        text("SELECT 1 FROM pg_replication_slots JOIN pg_stat_replication ON pid = active_pid "
             "WHERE slot_name = '%s' AND state IN ('streaming', 'catchup')",
             debezium->table);
    await(db_run(db, streams) || !process_is_running(&process));
    PQfinish(db);
    require(process_is_running(&process), "Debezium does not start:\n%s%s", file_read(process.out),
            file_read(process.log));
    return process;
}
