/* `unload LIBRARY`: a thread loads it, takes pooled IDs, unloads it and ends. Then the process forks. */
#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <rimeid.h>
#include <sys/wait.h>
#include <unistd.h>

#define CALL(name, ...) assert(((typeof(name) *)dlsym(library, #name))(__VA_ARGS__) == RIMEID_OK)

static int64_t last_id;

static void *load_use_and_unload(void *path) {
    void *library = dlopen(path, RTLD_NOW);
    rimeid_generator *snowflake, *pool;
    const char *options[] = {"max_age=20ms", NULL};
    uint8_t uuid[RIMEID_UUID_SIZE];
    int64_t id;
    assert(library);
    CALL(rimeid_default, &snowflake);
    CALL(rimeid_pool_new, snowflake, options, &pool);
    for (int i = 0; i < 100; i++) CALL(rimeid_next, pool, &id);
    CALL(rimeid_uuid4, uuid, sizeof uuid);
    CALL(rimeid_next_id, &id);
    assert(id > last_id);
    last_id = id;
    assert(dlclose(library) == 0);
    return NULL;
}

int main(int argc, char **argv) {
    for (int round = 0; round < 3; round++) {
        pthread_t thread;
        pthread_create(&thread, NULL, load_use_and_unload, argv[argc - 1]);
        pthread_join(thread, NULL);
        /* The pool's timer wakes meanwhile. */
        usleep(50000);
    }
    int status;
    if (fork() == 0) _exit(0);
    wait(&status);
    return status != 0;
}
