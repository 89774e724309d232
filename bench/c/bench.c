/* `bench DIR`: times rimeid.h beside a plain Snowflake, with its state in DIR, and prints JSON lines. */
#define _POSIX_C_SOURCE 200809L
#include <rimeid.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "peer.h"

enum { BURSTS = 400, WARM_UP = 50, MILLION = 1000000 };

static rimeid_generator *snowflake, *pool, *sequence;
static rimeid_order_numbers *numbers;
static rimeid_layout *layout;
static const char *const worker[] = {"worker=7", NULL};
static int64_t ids[MILLION];
static volatile int64_t sink;

static void check_status(rimeid_status status) {
    if (status == RIMEID_OK) return;
    fprintf(stderr, "%s\n", rimeid_last_error());
    exit(1);
}

/* Defines a function that runs the statements `calls` times and consumes the `id` that they leave. */
#define BURST(name, ...)                        \
    static void name(int calls) {               \
        uint64_t sum = 0;                       \
        for (int i = 0; i < calls; i++) {       \
            int64_t id;                         \
            __VA_ARGS__;                        \
            sum += (uint64_t)id;                \
        }                                       \
        sink = (int64_t)sum;                    \
    }
#define TEXT(...) char text[1024]; check_status(__VA_ARGS__); id = text[12]

BURST(peer, id = peer_next())
BURST(next, check_status(rimeid_next(snowflake, &id)))
BURST(next_id, check_status(rimeid_next_id(&id)))
BURST(pool_next, check_status(rimeid_next(pool, &id)))
BURST(sequence_next, check_status(rimeid_next(sequence, &id)))
BURST(fill_1, check_status(rimeid_fill(snowflake, &id, 1)))
BURST(fill_10, check_status(rimeid_fill(snowflake, ids, 10)); id = ids[9])
BURST(fill_1000, check_status(rimeid_fill(snowflake, ids, 1000)); id = ids[999])
BURST(fill_million, check_status(rimeid_fill(snowflake, ids, MILLION)); id = ids[999])
BURST(construct, rimeid_generator *generator; check_status(rimeid_snowflake_new(worker, &generator));
    rimeid_free(generator); id = i)
BURST(decode, rimeid_parts parts; check_status(rimeid_decode(layout, (uint64_t)ids[i], &parts)); id = parts.unix_ms)
BURST(to_text, TEXT(rimeid_to_text((uint64_t)ids[i], text, sizeof text)))
BURST(from_text, uint64_t parsed; check_status(rimeid_from_text("0123456789ABC", &parsed)); id = (int64_t)parsed)
BURST(stats, TEXT(rimeid_stats(snowflake, text, sizeof text, NULL)))
BURST(order_number, TEXT(rimeid_order_numbers_next(numbers, text, sizeof text)))
BURST(uuid4, TEXT(rimeid_uuid4((uint8_t *)text, sizeof text)))
BURST(uuid7, TEXT(rimeid_uuid7((uint8_t *)text, sizeof text)))
BURST(uuid7_text, TEXT(rimeid_uuid7_text(text, sizeof text)))
BURST(object_id_text, TEXT(rimeid_object_id_text(text, sizeof text)))

typedef struct {
    const char *name;
    void (*burst)(int calls);
    int calls, ids_per_call;
} benchmark;

static double get_monotonic_ns(void) {
    static time_t origin;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (!origin) origin = now.tv_sec;
    return (double)(now.tv_sec - origin) * 1e9 + (double)now.tv_nsec;
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median cost of an ID for each benchmark. Bursts are interleaved 2 ms apart, so that none exhausts a tick. */
static void measure_medians(const benchmark *benchmarks, int count, int bursts, int warm_up, double *medians) {
    double(*samples)[BURSTS] = calloc((size_t)count, sizeof *samples);
    for (int burst = -warm_up; burst < bursts; burst++) {
        for (int i = 0; i < count; i++) {
            nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
            double start = get_monotonic_ns();
            benchmarks[i].burst(benchmarks[i].calls);
            if (burst < 0) continue;
            samples[i][burst] = (get_monotonic_ns() - start) / benchmarks[i].calls / benchmarks[i].ids_per_call;
        }
    }
    for (int i = 0; i < count; i++) {
        qsort(samples[i], (size_t)bursts, sizeof(double), compare_doubles);
        medians[i] = samples[i][bursts / 2];
    }
    free(samples);
}

static void print_time(benchmark timed, int bursts) {
    double ns;
    measure_medians(&timed, 1, bursts, bursts / 6, &ns);
    printf("{\"kind\":\"time\",\"language\":\"C\",\"call\":\"%s\",\"ns\":%.2f}\n", timed.name, ns);
}

int main(int argc, char **argv) {
    char store[4096];
    if (argc != 2) return 2;
    snprintf(store, sizeof store, "file://%s/store", argv[1]);
    setenv("RIMEID_STORE", store, 1);
    setenv("RIMEID_STATE_DIR", argv[1], 1);
    setenv("RIMEID_RUNTIME_DIR", argv[1], 1);
    check_status(rimeid_configure(worker));
    check_status(rimeid_snowflake_new(worker, &snowflake));
    check_status(rimeid_layout_of(snowflake, &layout));

    const benchmark compared[] =
        {{"", peer, 1000, 1}, {"rimeid_next", next, 1000, 1}, {"rimeid_next_id", next_id, 1000, 1}};
    double ns[3];
    measure_medians(compared, 3, BURSTS, WARM_UP, ns);
    for (int i = 1; i < 3; i++)
        printf("{\"kind\":\"ratio\",\"language\":\"C\",\"call\":\"%s\",\"ns\":%.2f,"
               "\"peer\":\"mutex and clock_gettime\",\"peer_ns\":%.2f,\"target\":%s}\n",
               compared[i].name, ns[i], ns[0], i == 1 ? "2.3" : "null");

    check_status(rimeid_pool_new(snowflake, NULL, &pool));
    check_status(rimeid_sequence_new("bench", (const char *const[]){"start=1", NULL}, &sequence));
    check_status(rimeid_order_numbers_new("bench", NULL, &numbers));
    const benchmark others[] = {
        {"rimeid_next, pool", pool_next, 1000, 1},
        {"rimeid_next, sequence on the file store", sequence_next, 1000, 1},
        {"rimeid_fill(1), per ID", fill_1, 1000, 1},
        {"rimeid_fill(10), per ID", fill_10, 100, 10},
        {"rimeid_fill(1000), per ID", fill_1000, 1, 1000},
        {"rimeid_snowflake_new and rimeid_free", construct, 100, 1},
        {"rimeid_decode", decode, 1000, 1},
        {"rimeid_to_text", to_text, 1000, 1},
        {"rimeid_from_text", from_text, 1000, 1},
        {"rimeid_stats", stats, 100, 1},
        {"rimeid_order_numbers_next, file store", order_number, 1, 1},
        {"rimeid_uuid4", uuid4, 1000, 1},
        {"rimeid_uuid7", uuid7, 1000, 1},
        {"rimeid_uuid7_text", uuid7_text, 1000, 1},
        {"rimeid_object_id_text", object_id_text, 1000, 1},
    };
    for (size_t i = 0; i < sizeof others / sizeof *others; i++) print_time(others[i], 300);
    print_time((benchmark){"rimeid_fill(1000000), per ID", fill_million, 1, MILLION}, 3);
    return 0;
}
