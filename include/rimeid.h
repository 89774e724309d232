/*
 * rimeid: unique, time-ordered IDs. SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * Every function follows these rules.
 *
 * - Arguments are the object, then inputs, then outputs. Outputs are written only on RIMEID_OK,
 *   except `needed` and the array of rimeid_fill. Any other status sets rimeid_last_error().
 * - What comes back through `out` is yours until you pass it to its `_free`, which also takes NULL.
 * - Every function may be called from any thread and in a forked child, but not in a signal handler.
 *   Do not free an object that another thread is using.
 * - Strings are UTF-8 and end with a NUL. Nothing that you pass is kept after the call.
 * - `options` is an array of "key=value" strings that ends with NULL, or is NULL.
 * - `buffer` has `size` writable bytes. Text is never truncated: the status is RIMEID_BUFFER_TOO_SMALL.
 * - `needed`, unless NULL, receives the size that the text and its NUL take, even if they do not fit.
 *   With a `size` of 0, `buffer` may then be NULL.
 * - NULL for any other pointer is RIMEID_NULL_POINTER.
 */

#ifndef RIMEID_H
#define RIMEID_H

/* Generated from ffi-c/src by `make header`. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/// The maximum count of IDs in one call.
#define RIMEID_MAX_BATCH 100000000

/// The size of a buffer for an ID's text form and its terminator.
#define RIMEID_TEXT_SIZE 14

/// The bytes in a UUID.
#define RIMEID_UUID_SIZE 16

/// The size of a buffer for a UUID's text and its terminator.
#define RIMEID_UUID_TEXT_SIZE 37

/// The bytes in an ObjectId.
#define RIMEID_OBJECT_ID_SIZE 12

/// The size of a buffer for an ObjectId's text and its terminator.
#define RIMEID_OBJECT_ID_TEXT_SIZE 25

/// The severity of a warning.
typedef enum {
  /// A fault that needs an operator, such as a deleted lease record.
  RIMEID_LEVEL_ERROR = 1,
  /// A fault that was tolerated, such as a clock rollback.
  RIMEID_LEVEL_WARNING = 2,
  /// A recovery from a fault.
  RIMEID_LEVEL_INFO = 3,
} rimeid_level;

/// The result of a call. The numbers never change. Those from 1 to 99 are the error kinds of every language.
typedef enum {
  /// Success.
  RIMEID_OK = 0,
  /// An option or argument is unknown, malformed or out of range.
  RIMEID_INVALID_OPTION = 1,
  /// A value is not an ID.
  RIMEID_INVALID_ID = 2,
  /// Neither `worker` nor `coordinator` is set.
  RIMEID_WORKER_REQUIRED = 3,
  /// Another host is using the requested worker.
  RIMEID_WORKER_IN_USE = 4,
  /// Every worker in `worker_range` is leased.
  RIMEID_NO_FREE_WORKER = 5,
  /// The namespace or order-number name was first used with another format.
  RIMEID_LAYOUT_MISMATCH = 6,
  /// The clock went back further than `max_rollback`.
  RIMEID_CLOCK_MOVED_BACK = 7,
  /// This host's clock is over a minute ahead of the store's.
  RIMEID_CLOCK_SKEW = 8,
  /// The layout, sequence or period has no numbers left.
  RIMEID_EXHAUSTED = 9,
  /// The store cannot be reached, or refused the request.
  RIMEID_STORE_UNAVAILABLE = 10,
  /// The store could lose a write, or holds a corrupt record.
  RIMEID_STORE_UNSAFE = 11,
  /// A counter is below a number that it gave before.
  RIMEID_STORE_WENT_BACK = 12,
  /// The sequence does not exist.
  RIMEID_UNKNOWN_SEQUENCE = 13,
  /// A fault in rimeid, a caught panic included, or a resource that the operating system refused.
  RIMEID_INTERNAL = 14,
  /// A `try` function would have had to wait. The store request has been started: call it again.
  RIMEID_WOULD_BLOCK = 100,
  /// A required pointer is NULL.
  RIMEID_NULL_POINTER = 101,
  /// A buffer is too small. No ID was consumed.
  RIMEID_BUFFER_TOO_SMALL = 102,
  /// The statistic has no value at present.
  RIMEID_NO_VALUE = 103,
} rimeid_status;

/// A Snowflake, a sequence or a pool. Any number of threads may share one, and it survives a fork.
typedef struct rimeid_generator rimeid_generator;

/// How an ID's bits are divided among time, worker and sequence.
typedef struct rimeid_layout rimeid_layout;

/// A generator of dated numbers such as SO20270102000001. Any number of threads may share one.
typedef struct rimeid_order_numbers rimeid_order_numbers;

/// The sequences of one store, each opened at the first use of its tag.
typedef struct rimeid_sequences rimeid_sequences;

/// Receives a warning. `message` lasts until it returns. It may call rimeid, and must not throw or longjmp.
typedef void (*rimeid_warning_callback)(void *context, rimeid_level level, const char *message);

/// The dimensions of a layout.
typedef struct {
  /// When its time starts, in Unix milliseconds.
  int64_t epoch_ms;
  /// When its time field overflows, in Unix milliseconds.
  int64_t ends_at_ms;
  /// The length of a tick.
  int64_t tick_ms;
  /// The largest ID that it generates.
  int64_t max_id;
  /// The width of the time field.
  uint32_t time_bits;
  /// The width of the worker field.
  uint32_t worker_bits;
  /// The width of the sequence field.
  uint32_t sequence_bits;
} rimeid_layout_info;

/// The fields of an ID.
typedef struct {
  /// The start of its tick, in Unix milliseconds.
  int64_t unix_ms;
  /// The worker that made it.
  uint64_t worker;
  /// Its index within the tick.
  uint64_t sequence;
} rimeid_parts;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/// Sends warnings to `callback`, or nowhere if it is NULL, as at the start. It runs inside calls to
/// rimeid, on the threads that make them and possibly on several at once, never on a thread of rimeid's.
void rimeid_set_warning_callback(rimeid_warning_callback callback, void *context);

/// The library's version, such as "1.2.3". The text is static.
const char *rimeid_version(void);

/// Takes an ID from the default generator, which the environment or rimeid_configure sets up.
rimeid_status rimeid_next_id(int64_t *id);

/// As rimeid_next_id, but gives RIMEID_WOULD_BLOCK instead of waiting.
rimeid_status rimeid_try_next_id(int64_t *id);

/// Sets the default generator's options. They are checked now, and it connects at its first use.
rimeid_status rimeid_configure(const char *const *options);

/// Writes the default generator's statistics as a JSON object. It never waits, and fails only for the buffer:
/// if the generator cannot start, "healthy" is false and "last_error" has the cause.
rimeid_status rimeid_get_stats(char *buffer, size_t size, size_t *needed);

/// Makes a handle on the default generator, for its layout, its lease or a pool. Free it as any other.
rimeid_status rimeid_default(rimeid_generator **out);

/// Makes a Snowflake generator. It needs `worker` or `coordinator`, here or in the environment.
rimeid_status rimeid_snowflake_new(const char *const *options, rimeid_generator **out);

/// Makes a pool, which gives each thread a block of a Snowflake's or a sequence's IDs. `source` may
/// be freed at once.
rimeid_status rimeid_pool_new(const rimeid_generator *source,
                              const char *const *options,
                              rimeid_generator **out);

/// Opens the sequence `name` in `store`. The option `start` creates it if it is missing.
rimeid_status rimeid_sequence_new(const char *name, const char *const *options, rimeid_generator **out);

/// Takes an ID. It may wait for the next tick, or up to `timeout` for a store.
rimeid_status rimeid_next(const rimeid_generator *generator, int64_t *id);

/// As rimeid_next, but gives RIMEID_WOULD_BLOCK instead of waiting.
rimeid_status rimeid_try_next(const rimeid_generator *generator, int64_t *id);

/// Takes `count` IDs, at most RIMEID_MAX_BATCH. After a failure `ids` may be partly written: use none of them.
rimeid_status rimeid_fill(const rimeid_generator *generator,
                          int64_t *ids,
                          size_t count);

/// Releases this host's lease. The next call on the host, in any process, leases again.
rimeid_status rimeid_release(const rimeid_generator *generator);

/// Writes the generator's statistics as a JSON object.
rimeid_status rimeid_stats(const rimeid_generator *generator, char *buffer, size_t size, size_t *needed);

/// Reads one numeric statistic, such as "worker", "rollbacks" or "healthy" (1 or 0).
rimeid_status rimeid_stat(const rimeid_generator *generator, const char *name, int64_t *value);

/// Frees a generator. Its host keeps the lease until that expires.
void rimeid_free(rimeid_generator *generator);

/// Makes a set of sequences that share `options`.
rimeid_status rimeid_sequences_new(const char *const *options, rimeid_sequences **out);

/// Takes a number from the sequence `tag`.
rimeid_status rimeid_sequences_next(const rimeid_sequences *sequences, const char *tag, int64_t *id);

/// Frees a set of sequences.
void rimeid_sequences_free(rimeid_sequences *sequences);

/// Makes a layout from a preset such as "default" or "twitter", or from a description such as
/// "time=39,sequence=8,worker=16,tick=10ms,epoch=2014-09-01".
rimeid_status rimeid_layout_new(const char *text, rimeid_layout **out);

/// Makes a copy of the layout of a Snowflake, or of a pool of one.
rimeid_status rimeid_layout_of(const rimeid_generator *generator, rimeid_layout **out);

/// Writes the preset's name, or else the description.
rimeid_status rimeid_layout_name(const rimeid_layout *layout, char *buffer, size_t size, size_t *needed);

/// Writes a layout's dimensions.
rimeid_status rimeid_layout_describe(const rimeid_layout *layout, rimeid_layout_info *info);

/// Splits an ID into its fields. It is unsigned, since some other systems use all 64 bits.
rimeid_status rimeid_decode(const rimeid_layout *layout, uint64_t id, rimeid_parts *parts);

/// Builds an ID from its fields, for backfills and fixtures. It is not guaranteed unique.
rimeid_status rimeid_compose(const rimeid_layout *layout,
                             int64_t unix_ms,
                             uint64_t worker,
                             uint64_t sequence,
                             int64_t *id);

/// Finds the range low <= id < high of the IDs made at start_ms <= time < end_ms.
rimeid_status rimeid_bounds(const rimeid_layout *layout,
                            int64_t start_ms,
                            int64_t end_ms,
                            int64_t *low,
                            int64_t *high);

/// Frees a layout.
void rimeid_layout_free(rimeid_layout *layout);

/// Opens the order numbers called `name` in `store`, and creates them if they are missing.
rimeid_status rimeid_order_numbers_new(const char *name,
                                       const char *const *options,
                                       rimeid_order_numbers **out);

/// The size of a buffer that holds any of these numbers and its terminator; 0 if `numbers` is NULL.
size_t rimeid_order_numbers_size(const rimeid_order_numbers *numbers);

/// Takes an order number. It may wait up to `timeout` for the store.
rimeid_status rimeid_order_numbers_next(const rimeid_order_numbers *numbers, char *buffer, size_t size);

/// As rimeid_order_numbers_next, but gives RIMEID_WOULD_BLOCK instead of waiting.
rimeid_status rimeid_order_numbers_try_next(const rimeid_order_numbers *numbers, char *buffer, size_t size);

/// As rimeid_stats.
rimeid_status rimeid_order_numbers_stats(const rimeid_order_numbers *numbers,
                                         char *buffer,
                                         size_t size,
                                         size_t *needed);

/// As rimeid_stat.
rimeid_status rimeid_order_numbers_stat(const rimeid_order_numbers *numbers,
                                        const char *name,
                                        int64_t *value);

/// Frees a generator of order numbers.
void rimeid_order_numbers_free(rimeid_order_numbers *numbers);

/// Writes an ID as 13 Crockford base-32 characters, which sort as the IDs do.
rimeid_status rimeid_to_text(uint64_t id, char *buffer, size_t size);

/// Reads the text form, in either letter case.
rimeid_status rimeid_from_text(const char *text, uint64_t *id);

/// Reads a decimal ID. Unlike strtoull, it rejects a sign, an overflow and digits lost to a spreadsheet.
rimeid_status rimeid_parse_id(const char *text, uint64_t *id);

/// Writes the 16 bytes of a random UUID.
rimeid_status rimeid_uuid4(uint8_t *buffer, size_t size);

/// Writes a random UUID as 36 characters.
rimeid_status rimeid_uuid4_text(char *buffer, size_t size);

/// Writes the 16 bytes of a time-ordered UUID. They increase strictly within a process.
rimeid_status rimeid_uuid7(uint8_t *buffer, size_t size);

/// Writes a time-ordered UUID as 36 characters.
rimeid_status rimeid_uuid7_text(char *buffer, size_t size);

/// Writes the 12 bytes of a MongoDB ObjectId.
rimeid_status rimeid_object_id(uint8_t *buffer, size_t size);

/// Writes a MongoDB ObjectId as 24 hexadecimal digits.
rimeid_status rimeid_object_id_text(char *buffer, size_t size);

/// The message of this thread's last failure, or "". Never NULL. The next failure overwrites it.
const char *rimeid_last_error(void);

/// Whether the call that last failed on this thread may succeed later with nothing changed.
bool rimeid_last_error_is_retryable(void);

/// A status as the other languages name it, such as "ClockMovedBack", or "Unknown". The text is static.
const char *rimeid_status_name(int status);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* RIMEID_H */
