#include "check.h"

#include <time.h>

static struct {
    const char *name;
    void (*run)(void);
} cases[64];
static size_t case_count;

void add_case(const char *name, void (*run)(void)) {
    CHECK(case_count < sizeof cases / sizeof *cases);
    cases[case_count].name = name;
    cases[case_count++].run = run;
}

[[noreturn]] void fail_check(const char *file, int line, const char *text) {
    fprintf(stderr, "%s:%d: failed: %s\nlast error: %s\n", file, line, text, rimeid_last_error());
    _Exit(1);
}

static size_t item_size;

static int compare(const void *a, const void *b) { return memcmp(a, b, item_size); }

bool are_distinct(void *items, size_t count, size_t size) {
    item_size = size;
    qsort(items, count, size, compare);
    for (char *item = (char *)items; count > 1; count--, item += size)
        if (compare(item, item + size) == 0) return false;
    return true;
}

int64_t get_unix_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void sleep_ms(long ms) {
    struct timespec time = {ms / 1000, ms % 1000 * 1000000};
    nanosleep(&time, NULL);
}

int main(int argc, char **argv) {
    for (size_t i = 0; argc == 2 && i < case_count; i++) {
        if (strcmp(cases[i].name, argv[1]) == 0) {
            cases[i].run();
            return 0;
        }
    }
    fputs("no such case\n", stderr);
    return 2;
}
