#define _POSIX_C_SOURCE 200809L
#include "peer.h"

#include <pthread.h>
#include <time.h>

static int64_t get_epoch_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000 - 1735689600000;
}

int64_t peer_next(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static int64_t last_ms, sequence;
    pthread_mutex_lock(&lock);
    int64_t ms = get_epoch_ms();
    if (ms > last_ms) {
        sequence = 0;
    } else if ((sequence = (sequence + 1) & 4095) == 0) {
        while (ms <= last_ms) ms = get_epoch_ms();
    }
    if (ms > last_ms) last_ms = ms;
    int64_t id = last_ms << 22 | 7 << 12 | sequence;
    pthread_mutex_unlock(&lock);
    return id;
}
