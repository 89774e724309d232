/* An LD_PRELOAD library that raises SIGSTOP just before file operation number $STOP_AT_CALL. */
#define _GNU_SOURCE

#include <dirent.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/types.h>

static void count_call() {
    static atomic_int call_count;
    if (++call_count == atoi(getenv("STOP_AT_CALL"))) raise(SIGSTOP);
}

#define INTERCEPT(type, name, parameters, arguments)           \
    type name parameters {                                     \
        union {                                                \
            void *address;                                     \
            typeof(name) *function;                            \
        } original = {.address = dlsym(RTLD_NEXT, #name)};     \
        count_call();                                          \
        return original.function arguments;                    \
    }

INTERCEPT(int, open64, (const char *path, int flags, mode_t mode), (path, flags, mode))
INTERCEPT(DIR *, opendir, (const char *path), (path))
INTERCEPT(ssize_t, write, (int file, const void *bytes, size_t size), (file, bytes, size))
INTERCEPT(int, fdatasync, (int file), (file))
INTERCEPT(int, fsync, (int file), (file))
INTERCEPT(int, rename, (const char *from, const char *to), (from, to))
INTERCEPT(int, unlink, (const char *path), (path))
