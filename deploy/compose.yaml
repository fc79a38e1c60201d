# For trying it out: docker compose -f deploy/compose.yaml up
# The status page is then at http://127.0.0.1:9464
services:
  postgres:
    image: postgres:18
    environment: {POSTGRES_USER: app, POSTGRES_PASSWORD: example, POSTGRES_DB: shop}
    ports: ["127.0.0.1:5432:5432"]

  kafka:
    image: apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1

  # It waits for the other two by itself.
  pgcrier:
    build: {context: .., dockerfile: deploy/Containerfile}
    environment:
      PGCRIER_DATABASE_URL: postgresql://app:example@postgres/shop
      PGCRIER_BROKERS: kafka:9092
      PGCRIER_TABLE: orders_outbox
      PGCRIER_ENTITY_STATE: id=bigint,total=numeric(12,2)
      PGCRIER_CREATE_TOPICS: "true"
      PGCRIER_HTTP: ":9464"
    ports: ["127.0.0.1:9464:9464"]
    read_only: true
    restart: unless-stopped
    stop_grace_period: 15s
