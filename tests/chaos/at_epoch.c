/* An LD_PRELOAD library that stalls a ZooKeeper server just after it has first stored an epoch.
   AT_EPOCH is how many seconds that thread sleeps, or `stop` for a SIGSTOP. */
#define _GNU_SOURCE

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int rename(const char *from, const char *to) {
    static atomic_int epoch_count;
    int failed = renameat(AT_FDCWD, from, AT_FDCWD, to);
    if (failed || strcmp(basename(to), "currentEpoch") || epoch_count++) return failed;
    if (strcmp(getenv("AT_EPOCH"), "stop")) {
        sleep(atoi(getenv("AT_EPOCH")));
    } else {
        raise(SIGSTOP);
    }
    return 0;
}
