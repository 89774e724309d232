/* Preloaded to slow down syncs and to refuse threads, while files of these names exist in $FAULT_DIRECTORY:
 * `slow-sync` makes each sync take a second, and `no-threads` makes pthread_create fail.
 * Each sync appends a line to `syncs`: `main` on the process's first thread, else `background`. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int open_fault_file(const char *name, int flags) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("FAULT_DIRECTORY"), name);
    return open(path, flags | O_CLOEXEC, 0666);
}

static bool is_enabled(const char *name) {
    int descriptor = open_fault_file(name, O_RDONLY);
    return descriptor >= 0 && close(descriptor) == 0;
}

/* It writes nothing to the disk, so that its duration does not depend on the machine. */
static int simulate_sync(void) {
    int log = open_fault_file("syncs", O_WRONLY | O_CREAT | O_APPEND);
    dprintf(log, "%s\n", gettid() == getpid() ? "main" : "background");
    close(log);
    return is_enabled("slow-sync") ? (int)sleep(1) : 0;
}

int fsync(int) { return simulate_sync(); }

int fdatasync(int) { return simulate_sync(); }

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument) {
    typeof(pthread_create) *create;
    *(void **)&create = dlsym(RTLD_NEXT, "pthread_create");
    return is_enabled("no-threads") ? EAGAIN : create(thread, attributes, run, argument);
}
