/* `driver KIND OPTION...` holds a snowflake, pool, sequence or uuid7 generator. For each count on standard
   input it prints a line of that many IDs, which ends early with "! KIND MESSAGE" if a call fails. Warnings
   go to standard error. It leaves SIGPIPE fatal, as most C programs do. */
#include <inttypes.h>
#include <rimeid.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static void log_warning(void *stream, rimeid_level level, const char *message) {
    fprintf(stream, "%d %s\n", level, message);
}

static rimeid_status open_generator(const char *kind, const char *const *options, rimeid_generator **out) {
    if (strcmp(kind, "sequence") == 0) return rimeid_sequence_new("orders", options, out);
    rimeid_status status = rimeid_snowflake_new(options, out);
    if (status != RIMEID_OK || strcmp(kind, "pool") != 0) return status;
    rimeid_generator *source = *out;
    status = rimeid_pool_new(source, NULL, out);
    rimeid_free(source);
    return status;
}

static rimeid_status print_next_id(char **arguments) {
    static rimeid_generator *generator;
    rimeid_status status = RIMEID_OK;
    if (strcmp(arguments[0], "uuid7") == 0) {
        char text[RIMEID_UUID_TEXT_SIZE];
        if ((status = rimeid_uuid7_text(text, sizeof text)) == RIMEID_OK) printf("%s ", text);
        return status;
    }
    int64_t id;
    if (!generator) status = open_generator(arguments[0], (const char *const *)arguments + 1, &generator);
    if (status == RIMEID_OK && (status = rimeid_next(generator, &id)) == RIMEID_OK) printf("%" PRId64 " ", id);
    return status;
}

int main(int argc, char **argv) {
    signal(SIGPIPE, SIG_DFL);
    rimeid_set_warning_callback(log_warning, stderr);
    for (long count; argc > 1 && scanf("%ld", &count) == 1; fflush(stdout)) {
        rimeid_status status = RIMEID_OK;
        while (count-- > 0 && status == RIMEID_OK) status = print_next_id(argv + 1);
        if (status != RIMEID_OK) printf("! %s %s", rimeid_status_name(status), rimeid_last_error());
        putchar('\n');
    }
    return 0;
}
