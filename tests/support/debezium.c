#include "support/debezium.h"

#define JSON "org.apache.kafka.connect.json.JsonConverter"

static const char *purpose_of(const struct debezium *debezium)
{
    if (debezium->captured)
        return text("table.include.list=%s\nkey.converter=" JSON "\nvalue.converter=" JSON "\n"
                    "key.converter.schemas.enable=false\nvalue.converter.schemas.enable=false",
                    debezium->captured);
    return text("table.include.list=public.%s\ntombstones.on.delete=false\ntransforms=outbox\n"
                "transforms.outbox.type=io.debezium.transforms.outbox.EventRouter",
                debezium->table);
}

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
             "topic.prefix=peer\nplugin.name=pgoutput\nsnapshot.mode=no_data\nslot.name=%s\n"
             "publication.name=%s\npublication.autocreate.mode=filtered\n%s\n%s\n",
             debezium->postgres->port, debezium->table, debezium->table, purpose_of(debezium),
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
    await_within(3 * PATIENCE_MS, db_run(db, streams) || !process_is_running(&process));
    PQfinish(db);
    require(process_is_running(&process), "Debezium does not start:\n%s%s", file_read(process.out),
            file_read(process.log));
    return process;
}
