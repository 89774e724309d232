/* rimeid.h, under AddressSanitizer. RIMEID_STORE is an empty file store. */
#include <pthread.h>

#include "check.h"

static rimeid_generator *create_snowflake(const char *const *options) {
    rimeid_generator *generator;
    CHECK_OK(rimeid_snowflake_new(options, &generator));
    return generator;
}

static int64_t next_id(rimeid_generator *generator) {
    int64_t id;
    CHECK_OK(rimeid_next(generator, &id));
    return id;
}

static rimeid_parts decode_id(const char *layout_name, uint64_t id) {
    rimeid_layout *layout;
    rimeid_parts parts;
    CHECK_OK(rimeid_layout_new(layout_name, &layout));
    CHECK_OK(rimeid_decode(layout, id, &parts));
    rimeid_layout_free(layout);
    return parts;
}

CASE(ids_increase_and_carry_the_worker_and_the_time) {
    rimeid_generator *generator = create_snowflake(OPTIONS("worker=7"));
    int64_t before = get_unix_ms(), last = next_id(generator);
    static int64_t ids[20000];
    CHECK_OK(rimeid_fill(generator, ids, 10000));
    for (int i = 10000; i < 20000; i++) ids[i] = next_id(generator);
    for (int i = 0; i < 20000; last = ids[i++]) CHECK(ids[i] > last);
    rimeid_parts parts = decode_id("default", last);
    CHECK(parts.worker == 7 && parts.unix_ms >= before - 1 && parts.unix_ms <= get_unix_ms());
    CHECK_OK(rimeid_release(generator));
    CHECK(next_id(generator) > last);
    rimeid_free(generator);
}

CASE(the_default_generator_follows_the_environment_then_configure) {
    int64_t id, worker;
    rimeid_generator *generator;
    CHECK_FAILS(rimeid_next_id(&id), RIMEID_WORKER_REQUIRED, "coordinator");
    setenv("RIMEID_WORKER", "3", 1);
    CHECK_OK(rimeid_next_id(&id));
    CHECK(decode_id("default", id).worker == 3);
    CHECK_FAILS(rimeid_configure(OPTIONS("lease=soon")), RIMEID_INVALID_OPTION, "soon");
    CHECK_OK(rimeid_configure(OPTIONS(" worker = 9 ", "layout=Twitter", "namespace=old")));
    rimeid_status status;
    while ((status = rimeid_try_next_id(&id)) == RIMEID_WOULD_BLOCK) sleep_ms(1);
    CHECK(status == RIMEID_OK && decode_id("twitter", id).worker == 9);
    CHECK_OK(rimeid_default(&generator));
    CHECK_OK(rimeid_stat(generator, "worker", &worker));
    CHECK(worker == 9);
    rimeid_free(generator);
}

CASE(a_worker_is_never_guessed) {
    rimeid_generator *generator = NULL;
    CHECK_FAILS(rimeid_snowflake_new(NULL, &generator), RIMEID_WORKER_REQUIRED, "RIMEID_WORKER");
    setenv("RIMEID_WORKER", "", 1);
    CHECK_FAILS(rimeid_snowflake_new(NULL, &generator), RIMEID_WORKER_REQUIRED, "RIMEID_WORKER");
    for (const char *const *invalid = OPTIONS("abc", "-1", "1024", "1.5"); *invalid; invalid++) {
        setenv("RIMEID_WORKER", *invalid, 1);
        CHECK_FAILS(rimeid_snowflake_new(NULL, &generator), RIMEID_INVALID_OPTION, "RIMEID_WORKER");
        CHECK(strstr(rimeid_last_error(), "1023") && !rimeid_last_error_is_retryable() && !generator);
    }
    for (const char *const *valid = OPTIONS(" 7 ", "07"); *valid; valid++) {
        setenv("RIMEID_WORKER", *valid, 1);
        generator = create_snowflake(NULL);
        CHECK(decode_id("default", next_id(generator)).worker == 7);
        rimeid_free(generator);
    }
}

CASE(invalid_options_and_counts_are_rejected) {
    rimeid_generator *generator = create_snowflake(OPTIONS("worker=1")), *out;
    int64_t id;
    CHECK_FAILS(rimeid_snowflake_new(OPTIONS("wroker=1"), &out), RIMEID_INVALID_OPTION, "wroker");
    CHECK_FAILS(rimeid_snowflake_new(OPTIONS("worker"), &out), RIMEID_INVALID_OPTION, "worker");
    CHECK_FAILS(rimeid_snowflake_new(OPTIONS("namespace=\xff"), &out), RIMEID_INVALID_OPTION, "UTF-8");
    CHECK_FAILS(rimeid_snowflake_new(OPTIONS("worker=1", "layout=js"), &out), RIMEID_LAYOUT_MISMATCH, "js");
    CHECK_FAILS(rimeid_fill(generator, &id, 1000000000000), RIMEID_INVALID_OPTION, "1000000000000");
    CHECK(rimeid_fill(generator, &id, (size_t)-1) == RIMEID_INVALID_OPTION);
    CHECK_OK(rimeid_fill(generator, NULL, 0));
    rimeid_free(generator);
}

CASE(an_invalid_layout_is_rejected) {
    rimeid_generator *out;
    const char *const *invalid = OPTIONS("layout=time=42,worker=11,sequence=12,epoch=2025-01-01",
                                     "layout=time=41,worker=10,sequence=12,epoch=2999-01-01",
                                     "layout=time=30,worker=10,sequence=12,epoch=2020-01-01");
    for (; *invalid; invalid++) {
        int64_t id;
        rimeid_status status = rimeid_snowflake_new(OPTIONS("worker=1", *invalid), &out);
        if (status == RIMEID_OK) {
            status = rimeid_next(out, &id);
            rimeid_free(out);
        }
        CHECK(status == RIMEID_INVALID_OPTION || status == RIMEID_EXHAUSTED);
    }
}

CASE(a_generator_per_call_never_repeats) {
    static int64_t ids[12000];
    for (int i = 0; i < 10000; i++) {
        rimeid_generator *generator = create_snowflake(OPTIONS("worker=1"));
        ids[i] = next_id(generator);
        rimeid_free(generator);
    }
    rimeid_generator *two[] =
        {create_snowflake(OPTIONS("worker=1")), create_snowflake(OPTIONS("worker=1", "timeout=9s"))};
    for (int i = 10000; i < 12000; i++) ids[i] = next_id(two[i % 2]);
    for (int i = 1; i < 12000; i++) CHECK(ids[i] > ids[i - 1]);
    rimeid_free(two[0]);
    rimeid_free(two[1]);
}

CASE(try_next_does_not_wait_for_a_full_tick) {
    rimeid_generator *generator =
        create_snowflake(OPTIONS("worker=1", "layout=time=41,worker=10,sequence=2,tick=500ms,epoch=2025-01-01"));
    int64_t id, last = next_id(generator);
    rimeid_status status;
    while ((status = rimeid_try_next(generator, &id)) == RIMEID_OK) last = id;
    CHECK(status == RIMEID_WOULD_BLOCK && rimeid_last_error_is_retryable());
    CHECK(next_id(generator) > last);
    rimeid_free(generator);
}

CASE(published_ids_decode_and_compose) {
    static const struct {
        const char *layout;
        int64_t id, unix_ms, worker, sequence;
    } known[] = {
        {"twitter", 1541815603606036480, 1656432460105, 378, 0},
        {"hutool", 1278735254782615552, 1593709217149, 354, 0},
        {"discord", 175928847299117063, 1462015105796, 32, 7},
        {"instagram", 2958557661194367726, 1666907578607, -1, -1},
        {"sonyflake", 465233541865341384, 1686830400000, 456, 123},
        {"mastodon", 103270115826048975, 1575776913849, -1, -1},
        {"tsid", 38390726480144748, 1586989862458, -1, -1},
        {"cosid", 295913926632165376, 1647754577924, 5, 0},
    };
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        rimeid_layout *layout;
        int64_t id, low, high;
        rimeid_parts parts = decode_id(known[i].layout, known[i].id);
        CHECK(parts.unix_ms == known[i].unix_ms);
        CHECK(known[i].worker < 0 ||
              ((int64_t)parts.worker == known[i].worker && (int64_t)parts.sequence == known[i].sequence));
        CHECK_OK(rimeid_layout_new(known[i].layout, &layout));
        CHECK_OK(rimeid_compose(layout, parts.unix_ms, parts.worker, parts.sequence, &id));
        CHECK_OK(rimeid_bounds(layout, parts.unix_ms, parts.unix_ms + 10, &low, &high));
        CHECK(id == known[i].id && low <= id && id < high);
        CHECK(rimeid_compose(layout, parts.unix_ms, 1 << 20, 0, &id) != RIMEID_OK);
        rimeid_layout_free(layout);
    }
}

CASE(a_generator_reports_its_layout) {
    rimeid_generator *generator = create_snowflake(OPTIONS("worker=1", "layout=js")), *pool;
    rimeid_layout *layout;
    rimeid_layout_info info;
    char name[3];
    CHECK_OK(rimeid_pool_new(generator, NULL, &pool));
    CHECK_OK(rimeid_layout_of(pool, &layout));
    CHECK_OK(rimeid_layout_name(layout, name, sizeof name, NULL));
    CHECK_OK(rimeid_layout_describe(layout, &info));
    CHECK(strcmp(name, "js") == 0 && info.time_bits == 41 && info.worker_bits == 5 && info.sequence_bits == 7);
    CHECK(info.epoch_ms == 1735689600000 && info.tick_ms == 1 && info.max_id == (1LL << 53) - 1);
    CHECK(info.ends_at_ms == info.epoch_ms + (1LL << 41));
    rimeid_layout_free(layout);
    rimeid_free(pool);
    rimeid_free(generator);
}

CASE(text_keeps_every_digit) {
    char text[RIMEID_TEXT_SIZE];
    uint64_t id;
    CHECK_OK(rimeid_to_text(38390726480144748, text, sizeof text));
    CHECK(strcmp(text, "0123456789ABC") == 0);
    CHECK_OK(rimeid_from_text("0123456789abc", &id));
    CHECK(id == 38390726480144748);
    CHECK_OK(rimeid_parse_id(" 738529527931269425\r\n", &id));
    CHECK_FAILS(rimeid_parse_id("1.5418E+18", &id), RIMEID_INVALID_ID, "lost");
    for (const char *const *invalid = OPTIONS("18446744073709551616", "-1", "", "\xff"); *invalid; invalid++) {
        CHECK(rimeid_parse_id(*invalid, &id) == RIMEID_INVALID_ID);
        CHECK(rimeid_from_text(*invalid, &id) == RIMEID_INVALID_ID);
    }
    CHECK(id == 738529527931269425);
}

CASE(sequences_count_densely) {
    rimeid_generator *sequence, *pool, *out;
    rimeid_sequences *by_tag;
    int64_t ids[5000], id;
    CHECK_FAILS(rimeid_sequence_new("orders", NULL, &out), RIMEID_UNKNOWN_SEQUENCE, "orders");
    CHECK_OK(rimeid_sequence_new("orders", OPTIONS("start=100", "step=10", "max=5101"), &sequence));
    CHECK(next_id(sequence) == 100);
    CHECK_OK(rimeid_fill(sequence, ids, 5000));
    for (int i = 0; i < 5000; i++) CHECK(ids[i] == 101 + i);
    CHECK_OK(rimeid_pool_new(sequence, NULL, &pool));
    CHECK(rimeid_pool_new(pool, NULL, &out) == RIMEID_INVALID_OPTION);
    CHECK_FAILS(rimeid_release(sequence), RIMEID_INVALID_OPTION, "lease");
    rimeid_free(sequence);
    CHECK(next_id(pool) == 5101);
    CHECK(rimeid_next(pool, &id) == RIMEID_EXHAUSTED);
    rimeid_free(pool);

    CHECK_OK(rimeid_sequences_new(OPTIONS("start=1"), &by_tag));
    for (int i = 0; i < 4; i++) {
        CHECK_OK(rimeid_sequences_next(by_tag, i % 2 ? "../a 'b'" : "订单", &id));
        CHECK(id == 1 + i / 2);
    }
    rimeid_sequences_free(by_tag);
}

CASE(order_numbers_leave_no_gap_for_a_short_buffer_and_never_wrap) {
    rimeid_order_numbers *numbers;
    char number[8], stats[512];
    int64_t healthy;
    CHECK_OK(rimeid_order_numbers_new("orders", OPTIONS("prefix=SO", "pattern=%Y", "digits=1"), &numbers));
    CHECK(rimeid_order_numbers_size(numbers) == sizeof number);
    CHECK_FAILS(rimeid_order_numbers_next(numbers, number, sizeof number - 1), RIMEID_BUFFER_TOO_SMALL, "8");
    rimeid_status status;
    while ((status = rimeid_order_numbers_try_next(numbers, number, 8)) == RIMEID_WOULD_BLOCK) sleep_ms(1);
    CHECK(status == RIMEID_OK && strncmp(number, "SO20", 4) == 0 && strcmp(number + 6, "1") == 0);
    CHECK_OK(rimeid_order_numbers_stat(numbers, "healthy", &healthy));
    CHECK_OK(rimeid_order_numbers_stats(numbers, stats, sizeof stats, NULL));
    CHECK(healthy == 1 && strstr(stats, "\"orders\""));
    for (char digit = '2'; digit <= '9'; digit++) {
        CHECK_OK(rimeid_order_numbers_next(numbers, number, sizeof number));
        CHECK(number[6] == digit);
    }
    CHECK(rimeid_order_numbers_next(numbers, number, sizeof number) == RIMEID_EXHAUSTED);
    rimeid_order_numbers_free(numbers);
}

CASE(stats_come_as_json_and_as_numbers) {
    rimeid_generator *generator = create_snowflake(OPTIONS("worker=7"));
    size_t needed = 0;
    int64_t value;
    CHECK(rimeid_stats(generator, NULL, 0, &needed) == RIMEID_BUFFER_TOO_SMALL && needed > 50);
    char *json = malloc(needed + 32);
    CHECK_OK(rimeid_stats(generator, json, needed + 32, &needed));
    CHECK(strlen(json) + 1 == needed && strstr(json, "\"worker\":7"));
    CHECK_OK(rimeid_stat(generator, "healthy", &value));
    CHECK(value == 1);
    CHECK(rimeid_stat(generator, "last_error", &value) == RIMEID_NO_VALUE);
    CHECK_FAILS(rimeid_stat(generator, "speed", &value), RIMEID_INVALID_OPTION, "rollbacks");
    free(json);
    rimeid_free(generator);
}

CASE(get_stats_reports_the_default_generator_even_if_it_cannot_start) {
    char json[2048];
    int64_t id;
    CHECK_OK(rimeid_get_stats(json, sizeof json, NULL));
    CHECK(strstr(json, "\"healthy\":false") && strstr(json, "WorkerRequired"));
    CHECK_OK(rimeid_configure(OPTIONS("worker=7")));
    CHECK_OK(rimeid_next_id(&id));
    CHECK_OK(rimeid_get_stats(json, sizeof json, NULL));
    CHECK(strstr(json, "\"healthy\":true") && strstr(json, "\"worker\":7"));
    CHECK(rimeid_get_stats(json, 2, NULL) == RIMEID_BUFFER_TOO_SMALL);
}

CASE(uuids_and_object_ids_have_their_formats) {
    uint8_t bytes[RIMEID_UUID_SIZE], last[RIMEID_UUID_SIZE] = {0}, object[RIMEID_OBJECT_ID_SIZE];
    char text[RIMEID_UUID_TEXT_SIZE], hex[RIMEID_OBJECT_ID_TEXT_SIZE];
    int64_t before = get_unix_ms();
    CHECK_OK(rimeid_uuid4(bytes, sizeof bytes));
    CHECK(bytes[6] >> 4 == 4 && bytes[8] >> 6 == 2);
    for (int i = 0; i < 100000; i++) {
        CHECK_OK(rimeid_uuid7(bytes, sizeof bytes));
        CHECK(bytes[6] >> 4 == 7 && bytes[8] >> 6 == 2 && memcmp(bytes, last, sizeof last) > 0);
        memcpy(last, bytes, sizeof last);
    }
    CHECK_OK(rimeid_uuid4_text(text, sizeof text));
    CHECK(strlen(text) == 36 && text[14] == '4');
    CHECK_OK(rimeid_uuid7_text(text, sizeof text));
    int64_t unix_ms = strtoll(text, NULL, 16) << 16 | strtoll(text + 9, NULL, 16);
    CHECK(strlen(text) == 36 && text[14] == '7' && unix_ms >= before - 1 && unix_ms <= get_unix_ms());
    CHECK_OK(rimeid_object_id(object, sizeof object));
    int64_t seconds = (int64_t)object[0] << 24 | object[1] << 16 | object[2] << 8 | object[3];
    CHECK(seconds >= before / 1000 - 1 && seconds <= get_unix_ms() / 1000);
    CHECK_OK(rimeid_object_id_text(hex, sizeof hex));
    CHECK(strspn(hex, "0123456789abcdef") == 24 && hex[24] == 0);
}

CASE(short_buffers_are_left_untouched) {
    rimeid_generator *generator = create_snowflake(OPTIONS("worker=7"));
    char text[40] = "", zeros[40] = "";
    uint8_t *bytes = (uint8_t *)text;
    rimeid_status statuses[] = {
        rimeid_to_text(1, text, RIMEID_TEXT_SIZE - 1),
        rimeid_uuid4(bytes, RIMEID_UUID_SIZE - 1),
        rimeid_uuid7(bytes, 0),
        rimeid_uuid4_text(text, RIMEID_UUID_TEXT_SIZE - 1),
        rimeid_uuid7_text(text, RIMEID_UUID_TEXT_SIZE - 1),
        rimeid_object_id(bytes, RIMEID_OBJECT_ID_SIZE - 1),
        rimeid_object_id_text(text, RIMEID_OBJECT_ID_TEXT_SIZE - 1),
        rimeid_stats(generator, text, sizeof text, NULL),
    };
    for (size_t i = 0; i < sizeof statuses / sizeof *statuses; i++) CHECK(statuses[i] == RIMEID_BUFFER_TOO_SMALL);
    CHECK(memcmp(text, zeros, sizeof text) == 0);
    rimeid_free(generator);
}

CASE(null_pointers_have_a_code) {
    rimeid_generator *g = create_snowflake(OPTIONS("worker=7"));
    rimeid_layout *layout;
    rimeid_order_numbers *numbers;
    rimeid_sequences *tags;
    rimeid_parts parts;
    int64_t id;
    uint64_t parsed;
    char text[64];
    CHECK_OK(rimeid_layout_of(g, &layout));
    CHECK_OK(rimeid_order_numbers_new("a", NULL, &numbers));
    CHECK_OK(rimeid_sequences_new(NULL, &tags));
    rimeid_status statuses[] = {
        rimeid_next_id(NULL), rimeid_try_next_id(NULL), rimeid_default(NULL),
        rimeid_snowflake_new(NULL, NULL), rimeid_pool_new(NULL, NULL, &g), rimeid_pool_new(g, NULL, NULL),
        rimeid_sequence_new(NULL, NULL, &g), rimeid_sequence_new("a", NULL, NULL),
        rimeid_next(NULL, &id), rimeid_next(g, NULL), rimeid_try_next(NULL, &id), rimeid_try_next(g, NULL),
        rimeid_fill(NULL, &id, 1), rimeid_fill(g, NULL, 1), rimeid_release(NULL),
        rimeid_stats(NULL, text, 64, NULL), rimeid_stats(g, NULL, 4096, NULL),
        rimeid_stat(NULL, "worker", &id), rimeid_stat(g, NULL, &id), rimeid_stat(g, "worker", NULL),
        rimeid_sequences_new(NULL, NULL), rimeid_sequences_next(NULL, "a", &id),
        rimeid_sequences_next(tags, NULL, &id), rimeid_sequences_next(tags, "a", NULL),
        rimeid_order_numbers_new(NULL, NULL, &numbers), rimeid_order_numbers_new("a", NULL, NULL),
        rimeid_order_numbers_next(NULL, text, 64), rimeid_order_numbers_next(numbers, NULL, 64),
        rimeid_order_numbers_try_next(NULL, text, 64), rimeid_order_numbers_stats(NULL, text, 64, NULL),
        rimeid_order_numbers_stat(NULL, "step", &id),
        rimeid_layout_new(NULL, &layout), rimeid_layout_new("js", NULL), rimeid_layout_of(NULL, &layout),
        rimeid_layout_name(NULL, text, 64, NULL), rimeid_layout_describe(layout, NULL),
        rimeid_decode(NULL, 1, &parts), rimeid_decode(layout, 1, NULL), rimeid_compose(layout, 0, 0, 0, NULL),
        rimeid_bounds(layout, 0, 0, &id, NULL), rimeid_to_text(1, NULL, 64),
        rimeid_from_text(NULL, &parsed), rimeid_parse_id("1", NULL),
        rimeid_uuid4(NULL, 64), rimeid_uuid7(NULL, 64), rimeid_object_id(NULL, 64),
        rimeid_uuid4_text(NULL, 64), rimeid_uuid7_text(NULL, 64), rimeid_object_id_text(NULL, 64),
    };
    for (size_t i = 0; i < sizeof statuses / sizeof *statuses; i++) CHECK(statuses[i] == RIMEID_NULL_POINTER);
    CHECK_FAILS(rimeid_next(NULL, &id), RIMEID_NULL_POINTER, "`generator`");
    CHECK(rimeid_order_numbers_size(NULL) == 0);
    rimeid_free(NULL), rimeid_layout_free(NULL), rimeid_order_numbers_free(NULL), rimeid_sequences_free(NULL);
    rimeid_free(g), rimeid_layout_free(layout), rimeid_order_numbers_free(numbers), rimeid_sequences_free(tags);
}

static void *fail_on_another_thread(void *unused) {
    CHECK(strcmp(rimeid_last_error(), "") == 0);
    CHECK_FAILS(rimeid_next_id(NULL), RIMEID_NULL_POINTER, "`id`");
    return unused;
}

CASE(the_last_error_belongs_to_its_thread) {
    pthread_t thread;
    CHECK_FAILS(rimeid_configure(OPTIONS("lease=soon")), RIMEID_INVALID_OPTION, "soon");
    pthread_create(&thread, NULL, fail_on_another_thread, NULL);
    pthread_join(thread, NULL);
    CHECK(strstr(rimeid_last_error(), "soon"));
    CHECK(strcmp(rimeid_status_name(RIMEID_INTERNAL), "Internal") == 0);
    CHECK(strcmp(rimeid_status_name(-5), "Unknown") == 0);
}

static void count_warning(void *count, rimeid_level level, const char *message) {
    CHECK(level == RIMEID_LEVEL_WARNING && strlen(message) > 20);
    /* A callback may call in again. */
    CHECK(rimeid_next_id(NULL) == RIMEID_NULL_POINTER);
    ++*(int *)count;
}

CASE(a_layout_in_its_last_year_warns_the_callback) {
    int warnings = 0;
    char layout[100];
    snprintf(layout, sizeof layout, "layout=time=30,worker=10,sequence=12,epoch=%lld", (long long)get_unix_ms() - 1000);
    rimeid_set_warning_callback(NULL, NULL);
    rimeid_set_warning_callback(count_warning, &warnings);
    rimeid_generator *generator = create_snowflake(OPTIONS("worker=1", layout));
    next_id(generator);
    CHECK(warnings == 1);
    rimeid_free(generator);
}
