/* An LD_PRELOAD library that blocks fsync and fdatasync while the file $STALL_FSYNC_FILE exists. */
#define _GNU_SOURCE

#include <poll.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static int sync_after_stall(long syscall_number, int descriptor) {
    const char *flag_file = getenv("STALL_FSYNC_FILE");
    while (flag_file && access(flag_file, F_OK) == 0) poll(nullptr, 0, 10);
    return (int)syscall(syscall_number, descriptor);
}

int fsync(int descriptor) { return sync_after_stall(SYS_fsync, descriptor); }

int fdatasync(int descriptor) { return sync_after_stall(SYS_fdatasync, descriptor); }
