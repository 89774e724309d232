/* Forks, threads and long runs. Not under AddressSanitizer, whose allocator hangs in such forks and keeps
   freed memory. RIMEID_STORE is an empty file store. */
#include <dirent.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static rimeid_generator *snowflake, *pool, *sequence, *sequence_pool;
static rimeid_order_numbers *numbers;

static void create_generators(void) {
    CHECK_OK(rimeid_configure(OPTIONS("worker=1")));
    CHECK_OK(rimeid_snowflake_new(OPTIONS("worker=1"), &snowflake));
    CHECK_OK(rimeid_pool_new(snowflake, OPTIONS("max_age=200ms"), &pool));
    CHECK_OK(rimeid_sequence_new("s", OPTIONS("start=1", "step=10", "max_step=2000"), &sequence));
    CHECK_OK(rimeid_pool_new(sequence, NULL, &sequence_pool));
    CHECK_OK(rimeid_order_numbers_new("o", OPTIONS("step=2000", "digits=9"), &numbers));
}

enum { KIND_COUNT = 9 };
typedef union {
    int64_t id;
    uint8_t bytes[24];
    char text[24];
} any_id;

/* Returns the end of what it wrote. */
static any_id *take_every_kind(any_id *out, int rounds) {
    for (; rounds > 0; rounds--, out += KIND_COUNT) {
        CHECK_OK(rimeid_next_id(&out[0].id));
        CHECK_OK(rimeid_next(snowflake, &out[1].id));
        CHECK_OK(rimeid_next(pool, &out[2].id));
        CHECK_OK(rimeid_next(sequence, &out[3].id));
        CHECK_OK(rimeid_next(sequence_pool, &out[4].id));
        CHECK_OK(rimeid_order_numbers_next(numbers, out[5].text, sizeof *out));
        CHECK_OK(rimeid_uuid4(out[6].bytes, sizeof *out));
        CHECK_OK(rimeid_uuid7(out[7].bytes, sizeof *out));
        CHECK_OK(rimeid_object_id(out[8].bytes, sizeof *out));
    }
    return out;
}

static any_id *map_shared_ids(size_t rounds) {
    return mmap(NULL, rounds * KIND_COUNT * sizeof(any_id), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

static void reap_children(void) {
    for (int status; wait(&status) > 0;) CHECK(status == 0);
}

CASE(children_and_a_grandchild_repeat_nothing) {
    enum { ROUNDS = 10000, IDS_PER_PROCESS = ROUNDS * KIND_COUNT };
    create_generators();
    any_id *ids = map_shared_ids(10 * ROUNDS + 100), *rest = take_every_kind(ids, 100);
    for (int child = 0; child < 8; child++) {
        if (fork() != 0) continue;
        take_every_kind(rest + child * IDS_PER_PROCESS, ROUNDS);
        if (child == 0 && fork() == 0) take_every_kind(rest + 8 * IDS_PER_PROCESS, ROUNDS);
        reap_children();
        rimeid_free(pool), rimeid_free(snowflake), rimeid_free(sequence), rimeid_order_numbers_free(numbers);
        exit(0);
    }
    reap_children();
    CHECK(are_distinct(ids, take_every_kind(rest + 9 * IDS_PER_PROCESS, ROUNDS) - ids, sizeof *ids));
}

enum { BUSY_ROUNDS = 100000 };
static atomic_bool stop;

static void *generate_until_stopped(void *start) {
    any_id *end = start, scratch[KIND_COUNT];
    for (int round = 0; !stop; round++) {
        if (round < BUSY_ROUNDS) end = take_every_kind(end, 1);
        else take_every_kind(scratch, 1);
    }
    return end;
}

CASE(forks_beside_a_busy_thread_neither_hang_nor_repeat) {
    enum { FORKS = 200, ROUNDS = 10 };
    create_generators();
    any_id *ids = map_shared_ids(FORKS * ROUNDS + BUSY_ROUNDS);
    pthread_t thread;
    void *end;
    pthread_create(&thread, NULL, generate_until_stopped, ids + FORKS * ROUNDS * KIND_COUNT);
    for (int child = 0; child < FORKS; child++) {
        if (fork() == 0) {
            alarm(60);
            take_every_kind(ids + child * ROUNDS * KIND_COUNT, ROUNDS);
            _exit(0);
        }
        reap_children();
    }
    stop = true;
    pthread_join(thread, &end);
    CHECK(are_distinct(ids, (any_id *)end - ids, sizeof *ids));
}

enum { PER_THREAD = 20000 };

static void *take_pooled_ids(void *out) {
    rimeid_layout *layout;
    rimeid_parts parts;
    CHECK_OK(rimeid_layout_of(pool, &layout));
    for (int64_t *id = out; id < (int64_t *)out + PER_THREAD; id++) {
        int64_t before = get_unix_ms();
        CHECK_OK(rimeid_next(pool, id));
        CHECK_OK(rimeid_decode(layout, *id, &parts));
        /* `max_age` is 200 ms. A machine stall can delay the expiry timer, except before the first ID. */
        CHECK(parts.unix_ms <= get_unix_ms() && parts.unix_ms >= before - (id == out ? 200 : 5000));
    }
    rimeid_layout_free(layout);
    return NULL;
}

CASE(a_pool_is_neither_stale_nor_ahead_of_the_clock) {
    static int64_t ids[34][PER_THREAD];
    pthread_t threads[32];
    create_generators();
    take_pooled_ids(ids[32]);
    /* Many short sleeps, so that the expiry timer runs even if the machine stalls during one. */
    for (int i = 0; i < 100; i++) sleep_ms(10);
    take_pooled_ids(ids[33]);
    for (int i = 0; i < 32; i++) pthread_create(&threads[i], NULL, take_pooled_ids, ids[i]);
    for (int i = 0; i < 32; i++) pthread_join(threads[i], NULL);
    CHECK(are_distinct(ids, 34 * PER_THREAD, sizeof(int64_t)));
}

CASE(shards_are_even_at_a_low_rate) {
    /* Many workers, so that a second gives a large sample of ticks with one or two calls. */
    enum { WORKERS = 40, TICKS = 500, EXPECTED = WORKERS * TICKS / 16 };
    rimeid_generator *generators[WORKERS];
    for (int i = 0; i < WORKERS; i++) {
        char worker[20];
        snprintf(worker, sizeof worker, "worker=%d", i);
        CHECK_OK(rimeid_snowflake_new(OPTIONS(worker), &generators[i]));
    }
    for (int calls = 1; calls <= 2; calls++) {
        int shards[16] = {0};
        for (int tick = 0; tick < TICKS; tick++, sleep_ms(1)) {
            for (int i = 0; i < WORKERS; i++) {
                int64_t ids[2];
                for (int call = 0; call < calls; call++) CHECK_OK(rimeid_next(generators[i], &ids[call]));
                shards[ids[0] % 16]++;
            }
        }
        for (int shard = 0; shard < 16; shard++) CHECK(abs(shards[shard] - EXPECTED) < EXPECTED / 5);
    }
}

static void *wait_for_ticks(void *unused) {
    static int64_t ids[100000];
    for (;; pthread_testcancel()) CHECK_OK(rimeid_fill(snowflake, ids, 100000));
    return unused;
}

CASE(a_waiting_thread_can_be_cancelled_and_does_not_delay_exit) {
    pthread_t thread;
    void *result;
    create_generators();
    pthread_create(&thread, NULL, wait_for_ticks, NULL);
    sleep_ms(50);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    CHECK(result == PTHREAD_CANCELED);
    pthread_create(&thread, NULL, wait_for_ticks, NULL);
    sleep_ms(50);
}

typedef struct {
    long kib, files;
} usage;

static usage measure_usage(void) {
    usage used = {0, 0};
    FILE *memory = fopen("/proc/self/statm", "r");
    CHECK(fscanf(memory, "%*d %ld", &used.kib) == 1);
    used.kib *= sysconf(_SC_PAGESIZE) / 1024;
    fclose(memory);
    DIR *files = opendir("/proc/self/fd");
    while (readdir(files)) used.files++;
    closedir(files);
    return used;
}

/* Warms up with `count / 10` calls of `work`. The file tolerance allows for a renewal in progress. */
static void check_usage_is_flat(void (*work)(void), long count) {
    usage start = measure_usage();
    for (long i = 0; i < count / 10; i++) work();
    usage warm = measure_usage();
    for (long i = 0; i < count; i++) work();
    usage end = measure_usage();
    printf("KiB: %ld, %ld, %ld; files: %ld, %ld, %ld\n", start.kib, warm.kib, end.kib, start.files, warm.files,
           end.files);
    fflush(stdout);
    CHECK(end.kib - warm.kib < 1024 && end.kib - start.kib < 8192 && end.files - warm.files <= 4);
}

static void create_use_and_free(void) {
    int64_t id;
    CHECK_OK(rimeid_snowflake_new(OPTIONS("worker=1"), &snowflake));
    CHECK_OK(rimeid_pool_new(snowflake, NULL, &pool));
    CHECK_OK(rimeid_next(snowflake, &id));
    CHECK_OK(rimeid_next(pool, &id));
    rimeid_free(snowflake);
    rimeid_free(pool);
}

CASE(memory_and_files_are_flat_over_100000_generators) { check_usage_is_flat(create_use_and_free, 100000); }

static void fill_batch(void) {
    static int64_t ids[100000];
    int64_t last = ids[99999];
    CHECK_OK(rimeid_fill(snowflake, ids, 100000));
    CHECK(ids[0] > last);
}

CASE(memory_and_files_are_flat_over_a_billion_ids) {
    CHECK_OK(rimeid_snowflake_new(OPTIONS("worker=0", "width=64"), &snowflake));
    check_usage_is_flat(fill_batch, 10000);
}

static void *take_one(void *id) {
    CHECK_OK(rimeid_next(pool, id));
    return NULL;
}

static void take_one_on_a_new_thread(void) {
    pthread_t thread;
    int64_t id;
    pthread_create(&thread, NULL, take_one, &id);
    pthread_join(thread, NULL);
}

CASE(memory_is_flat_over_10000_threads_on_a_pool) {
    create_generators();
    check_usage_is_flat(take_one_on_a_new_thread, 10000);
}
