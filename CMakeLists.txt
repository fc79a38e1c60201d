cmake_minimum_required(VERSION 3.20)
project(pgcrier VERSION 0.2.0 LANGUAGES C
        DESCRIPTION "Publishes PostgreSQL outbox tables to Kafka, webhooks, NATS and RabbitMQ")

option(PGCRIER_TESTS "Build the tests and the benchmark" OFF)
option(PGCRIER_WERROR "Treat warnings as errors" OFF)
set(PGCRIER_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE PGCRIER_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes
                    -Wmissing-prototypes -Wformat=2 -Wwrite-strings -Wvla -Wundef
                    -Wno-missing-field-initializers -fstack-protector-strong)
if(PGCRIER_WERROR)
  add_compile_options(-Werror)
endif()
if(PGCRIER_SANITIZE)
  add_compile_options(-fsanitize=${PGCRIER_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${PGCRIER_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(PQ REQUIRED IMPORTED_TARGET libpq>=14)
pkg_check_modules(UV REQUIRED IMPORTED_TARGET libuv>=1.43)
pkg_check_modules(RDKAFKA REQUIRED IMPORTED_TARGET rdkafka>=2.0.2)
pkg_check_modules(CODECS REQUIRED IMPORTED_TARGET zlib libdeflate liblz4 libbrotlienc libbrotlidec)
pkg_check_modules(HTTP REQUIRED IMPORTED_TARGET libmicrohttpd)
pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl>=7.87)
pkg_check_modules(OPENSSL REQUIRED IMPORTED_TARGET openssl>=3)
pkg_search_module(MSGPACK REQUIRED IMPORTED_TARGET msgpack-c msgpack)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(NATS IMPORTED_TARGET libnats>=3.4)
pkg_check_modules(RABBITMQ IMPORTED_TARGET librabbitmq>=0.11)
option(PGCRIER_NATS "Build the sink for NATS JetStream, with nats.c" ${NATS_FOUND})
option(PGCRIER_RABBITMQ "Build the sink for RabbitMQ, with rabbitmq-c" ${RABBITMQ_FOUND})

include(cmake/layer.cmake)
pgcrier_layer(runtime PkgConfig::PQ PkgConfig::UV PkgConfig::RDKAFKA PkgConfig::CODECS
              PkgConfig::HTTP PkgConfig::CURL PkgConfig::OPENSSL Threads::Threads m)
pgcrier_layer(schema runtime)
pgcrier_layer(migrate schema)
pgcrier_layer(publisher schema PkgConfig::MSGPACK)
pgcrier_optional_sink(nats)
pgcrier_optional_sink(rabbitmq)
pgcrier_layer(consumer schema)
pgcrier_layer(cli publisher consumer migrate PkgConfig::YAML)

pgcrier_embed(cli page)

add_executable(pgcrier cli/main.c)
target_link_libraries(pgcrier PRIVATE cli)

include(GNUInstallDirs)
install(TARGETS pgcrier)

add_subdirectory(consumer/worker)
add_subdirectory(deploy)
if(PGCRIER_TESTS)
  add_subdirectory(tests)
endif()
