/* A program of named cases: `PROGRAM NAME` runs one, and a failed check ends it with status 1. */
#ifndef CHECK_H
#define CHECK_H

#include <rimeid.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif
void add_case(const char *name, void (*run)(void));
[[noreturn]] void fail_check(const char *file, int line, const char *text);
/* Sorts `items`, and returns whether no two are equal. */
bool are_distinct(void *items, size_t count, size_t size);
int64_t get_unix_ms(void);
void sleep_ms(long ms);
#ifdef __cplusplus
}
#endif

#define CASE(name)                                                                     \
    static void name(void);                                                            \
    [[gnu::constructor]] static void add_##name(void) { add_case(#name, name); } \
    static void name(void)

#define CHECK(condition) ((condition) ? (void)0 : fail_check(__FILE__, __LINE__, #condition))
#define CHECK_OK(call) CHECK((call) == RIMEID_OK)
#define CHECK_FAILS(call, status, substring) CHECK((call) == (status) && strstr(rimeid_last_error(), (substring)))
#define OPTIONS(...) ((const char *const[]){__VA_ARGS__, NULL})

#endif
