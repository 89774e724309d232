/* The C driver. __init__.py has the protocol. */
#define _POSIX_C_SOURCE 200809L

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <rimeid.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_COUNT = 256, TEXT_SIZE = 160, NEXT_CHUNK = 1024, FILL_CHUNK = 65536 };

typedef struct {
    char *name;
    rimeid_generator *ids;
    rimeid_order_numbers *orders;
} named_generator;

typedef struct {
    named_generator *source;
    long count;
    char path[4096];
} job;

static named_generator generators[MAX_COUNT];
static char reply[MAX_COUNT * TEXT_SIZE];

static void require(bool condition, const char *operation) {
    if (!condition) {
        fprintf(stderr, "driver: %s failed (%s)\n", operation, rimeid_last_error());
        _exit(1);
    }
}

/* Returns the entry called `name`, adding it if it is missing. */
static named_generator *find_generator(const char *name) {
    named_generator *entry = generators;
    while (entry->name && strcmp(entry->name, name) != 0) require(++entry < generators + MAX_COUNT, "naming");
    if (!entry->name) entry->name = strdup(name);
    return entry;
}

static void reply_number(int64_t number) { sprintf(reply + strlen(reply), "\t%" PRId64, number); }

static rimeid_status reply_next(named_generator *source) {
    if (source->orders) return rimeid_order_numbers_next(source->orders, strchr(strcat(reply, "\t"), 0), TEXT_SIZE);
    int64_t id = 0;
    rimeid_status status = rimeid_next(source->ids, &id);
    reply_number(id);
    return status;
}

static rimeid_status get_next_id(named_generator *source, int64_t *id) {
    if (source->ids) return rimeid_next(source->ids, id);
    char text[TEXT_SIZE];
    rimeid_status status = rimeid_order_numbers_next(source->orders, text, sizeof text);
    if (status == RIMEID_OK) *id = strtoll(text, NULL, 10);
    return status;
}

static rimeid_status write_ids(named_generator *source, bool fill, long remaining, const char *path) {
    long chunk = fill ? FILL_CHUNK : NEXT_CHUNK;
    int64_t *ids = malloc(chunk * sizeof *ids);
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND, 0644);
    require(ids && file >= 0, "open");
    rimeid_status status = RIMEID_OK;
    for (; remaining > 0 && status == RIMEID_OK; remaining -= chunk) {
        long size = remaining < chunk ? remaining : chunk, taken = 0;
        if (fill) {
            status = rimeid_fill(source->ids, ids, size);
            taken = status == RIMEID_OK ? size : 0;
        } else {
            while (taken < size && (status = get_next_id(source, ids + taken)) == RIMEID_OK) taken++;
        }
        require(write(file, ids, taken * 8) == taken * 8, "write");
    }
    close(file);
    free(ids);
    return status;
}

static void *run_job(void *argument) {
    job *entry = argument;
    require(write_ids(entry->source, false, entry->count, entry->path) == RIMEID_OK, "take");
    return NULL;
}

static void run_jobs(bool use_forks, long count, const char *path, const char *const *names) {
    static job jobs[MAX_COUNT];
    pthread_t threads[MAX_COUNT];
    int started = 0;
    for (; names[started]; started++) {
        job *entry = &jobs[started];
        *entry = (job){.source = find_generator(names[started]), .count = count};
        snprintf(entry->path, sizeof entry->path, "%s.%d", path, started);
        if (!use_forks) {
            require(pthread_create(&threads[started], NULL, run_job, entry) == 0, "pthread_create");
        } else if (fork() == 0) {
            run_job(entry);
            exit(0);
        }
    }
    for (int status = 0; started--;) {
        require(use_forks ? wait(&status) > 0 && status == 0 : pthread_join(threads[started], NULL) == 0, "a job");
    }
}

static rimeid_status handle_request(const char *verb, const char *const *words) {
    rimeid_status status = RIMEID_OK;
    if (!strcmp(verb, "threads") || !strcmp(verb, "forks")) {
        run_jobs(!strcmp(verb, "forks"), atol(words[0]), words[1], words + 2);
        return status;
    }
    named_generator *entry = find_generator(words[0]);
    if (!strcmp(verb, "snowflake")) return rimeid_snowflake_new(words + 1, &entry->ids);
    if (!strcmp(verb, "pool")) return rimeid_pool_new(find_generator(words[1])->ids, words + 2, &entry->ids);
    if (!strcmp(verb, "sequence")) return rimeid_sequence_new(words[1], words + 2, &entry->ids);
    if (!strcmp(verb, "orders")) return rimeid_order_numbers_new(words[1], words + 2, &entry->orders);
    if (!strcmp(verb, "take")) return write_ids(entry, !strcmp(words[1], "fill"), atol(words[2]), words[3]);
    if (!strcmp(verb, "release")) return rimeid_release(entry->ids);
    if (!strcmp(verb, "stat")) {
        int64_t value = 0;
        status = rimeid_stat(entry->ids, words[1], &value);
        reply_number(value);
        return status;
    }
    require(!strcmp(verb, "next"), verb);
    while (*words && status == RIMEID_OK) status = reply_next(find_generator(*words++));
    return status;
}

static void log_warning(void *, rimeid_level, const char *message) { fprintf(stderr, "%s\n", message); }

int main(void) {
    rimeid_set_warning_callback(log_warning, NULL);
    for (char line[8192]; fgets(line, sizeof line, stdin);) {
        const char *words[MAX_COUNT] = {strtok(line, "\t\n")};
        for (int n = 1; n < MAX_COUNT - 1 && words[n - 1]; n++) words[n] = strtok(NULL, "\t\n");
        reply[0] = 0;
        rimeid_status status = handle_request(words[0], words + 1);
        if (status == RIMEID_OK) {
            printf("ok%s\n", reply);
        } else {
            printf("error\t%s\t%s\n", rimeid_status_name(status), rimeid_last_error());
        }
        fflush(stdout);
    }
    return 0;
}
