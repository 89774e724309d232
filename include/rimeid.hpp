// rimeid for C++23: rimeid.h with ownership and exceptions. SPDX-License-Identifier: MIT OR Apache-2.0
//
//     rimeid::Snowflake ids{"worker=7"};
//     std::int64_t id = ids.next();
//
// Objects are move-only, and any number of threads may share one. Failures throw rimeid::Error.
#ifndef RIMEID_HPP
#define RIMEID_HPP

#if __cplusplus <= 202002L
#error "rimeid.hpp requires C++23: compile with -std=c++23, or include rimeid.h"
#endif

#include <array>
#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "rimeid.h"

namespace rimeid {

/// A failure. what() gives the cause and what to do.
class Error : public std::runtime_error {
public:
    Error(rimeid_status status, const char *message, bool retryable)
        : std::runtime_error(message), status_(status), retryable_(retryable) {}

    rimeid_status status() const noexcept { return status_; }
    /// The status as the other languages name it, such as "ClockMovedBack".
    const char *kind() const noexcept { return rimeid_status_name(status_); }
    /// Whether the same call may succeed later with nothing changed.
    bool retryable() const noexcept { return retryable_; }

private:
    rimeid_status status_;
    bool retryable_;
};

/// "key=value" strings, such as {"worker=7", "layout=js"}.
using Options = std::vector<std::string>;
/// A wall-clock time, to the millisecond.
using Time = std::chrono::sys_time<std::chrono::milliseconds>;

namespace detail {

[[noreturn]] inline void throw_last_error(rimeid_status status) {
    throw Error(status, rimeid_last_error(), rimeid_last_error_is_retryable());
}

/// Returns true for RIMEID_OK and false for `empty_status`. Throws for any other status.
inline bool check_status(rimeid_status status, rimeid_status empty_status = RIMEID_OK) {
    if (status != RIMEID_OK && status != empty_status) throw_last_error(status);
    return status == RIMEID_OK;
}

/// Rejects an embedded NUL, at which C would truncate `text` and so treat two different names as equal.
inline const char *to_c_string(const std::string &text, rimeid_status status = RIMEID_INVALID_OPTION) {
    if (text.contains('\0')) throw Error(status, "text must not contain a NUL", false);
    return text.c_str();
}

inline std::vector<const char *> to_c_array(const Options &options) {
    std::vector<const char *> pairs;
    for (const std::string &pair : options) pairs.push_back(to_c_string(pair));
    pairs.push_back(nullptr);
    return pairs;
}

/// Calls a function whose last parameter is an output.
template <class Result>
Result get_result(auto function, auto... arguments) {
    Result result;
    check_status(function(arguments..., &result));
    return result;
}

std::optional<std::int64_t> get_optional(rimeid_status empty_status, auto function, auto... arguments) {
    std::int64_t result;
    if (!check_status(function(arguments..., &result), empty_status)) return std::nullopt;
    return result;
}

/// Calls a function that writes exactly `size` bytes, including the NUL.
std::string get_text(std::size_t size, auto function, auto... arguments) {
    std::string result(size ? size - 1 : 0, '\0');
    check_status(function(arguments..., result.data(), size));
    return result;
}

/// Calls a function that reports its required buffer size, which may grow between two calls.
std::string get_sized_text(auto function, auto... arguments) {
    std::string result;
    std::size_t size = 512;
    do {
        result.resize(size);
    } while (!check_status(function(arguments..., result.data(), result.size(), &size), RIMEID_BUFFER_TOO_SMALL));
    result.resize(size - 1);
    return result;
}

template <class Array>
Array get_bytes(auto function) {
    Array result;
    check_status(function(result.data(), result.size()));
    return result;
}

template <class Object, auto free_object>
class Handle {
public:
    /// The object for rimeid.h, which stays owned by this one; NULL after a move.
    Object *handle() const noexcept { return object_.get(); }

protected:
    Handle(std::in_place_t, auto create, auto... arguments) : object_(get_result<Object *>(create, arguments...)) {}

private:
    struct Deleter {
        static void operator()(Object *object) noexcept { free_object(object); }
    };
    std::unique_ptr<Object, Deleter> object_;
};

template <class Duration>
std::int64_t to_unix_ms(std::chrono::sys_time<Duration> time) {
    return std::chrono::floor<std::chrono::milliseconds>(time.time_since_epoch()).count();
}

}  // namespace detail

/// The fields of an ID.
struct Parts : rimeid_parts {
    Time time() const { return Time(std::chrono::milliseconds(unix_ms)); }
};

/// How an ID's bits are divided among time, worker and sequence.
class Layout : public detail::Handle<rimeid_layout, rimeid_layout_free> {
public:
    /// A preset such as "twitter", or a description.
    explicit Layout(const std::string &text = "default")
        : Handle(std::in_place, rimeid_layout_new, detail::to_c_string(text)) {}

    Parts decode(std::uint64_t id) const { return {detail::get_result<rimeid_parts>(rimeid_decode, handle(), id)}; }

    /// Builds an ID, for backfills and fixtures. It is not guaranteed unique. `time` is a system_clock time point.
    std::int64_t compose(auto time, std::uint64_t worker = 0, std::uint64_t sequence = 0) const {
        return detail::get_result<std::int64_t>(rimeid_compose, handle(), detail::to_unix_ms(time), worker, sequence);
    }

    /// The range first <= id < second of the IDs made at start <= time < end.
    std::pair<std::int64_t, std::int64_t> bounds(auto start, auto end) const {
        std::int64_t low, high;
        detail::check_status(rimeid_bounds(handle(), detail::to_unix_ms(start), detail::to_unix_ms(end), &low, &high));
        return {low, high};
    }

    /// The preset's name, or else the description.
    std::string name() const { return detail::get_sized_text(rimeid_layout_name, handle()); }
    rimeid_layout_info info() const { return detail::get_result<rimeid_layout_info>(rimeid_layout_describe, handle()); }
    Time ends_at() const { return Time(std::chrono::milliseconds(info().ends_at_ms)); }

private:
    friend class Snowflake;
    Layout(std::in_place_t, const rimeid_generator *source) : Handle(std::in_place, rimeid_layout_of, source) {}
};

/// The base class of Snowflake, Sequence and Pool. Any of them can be moved into one.
class Generator : public detail::Handle<rimeid_generator, rimeid_free> {
public:
    std::int64_t next() const { return detail::get_result<std::int64_t>(rimeid_next, handle()); }

    /// Returns nullopt if next() would block.
    std::optional<std::int64_t> try_next() const {
        return detail::get_optional(RIMEID_WOULD_BLOCK, rimeid_try_next, handle());
    }

    void fill(std::int64_t *ids, std::size_t count) const { detail::check_status(rimeid_fill(handle(), ids, count)); }
    void fill(std::span<std::int64_t> ids) const { fill(ids.data(), ids.size()); }

    /// `count` is at most 100,000,000.
    std::vector<std::int64_t> next_many(std::size_t count) const {
        // rimeid_fill validates `count` first, so an excessive count throws before the vector is allocated.
        if (count > RIMEID_MAX_BATCH) fill(nullptr, count);
        std::vector<std::int64_t> ids(count);
        fill(ids);
        return ids;
    }

    /// Every statistic, as a JSON object.
    std::string stats() const { return detail::get_sized_text(rimeid_stats, handle()); }

    /// One numeric statistic, such as "worker" or "healthy", unless it has no value at present.
    std::optional<std::int64_t> stat(const std::string &name) const {
        return detail::get_optional(RIMEID_NO_VALUE, rimeid_stat, handle(), detail::to_c_string(name));
    }

protected:
    using Handle::Handle;
};

/// Time-ordered IDs. It needs `worker` or `coordinator`, here or in the environment.
class Snowflake : public Generator {
public:
    Snowflake() : Snowflake(Options()) {}
    Snowflake(std::initializer_list<const char *> options) : Snowflake(Options(options.begin(), options.end())) {}
    explicit Snowflake(const Options &options)
        : Generator(std::in_place, rimeid_snowflake_new, detail::to_c_array(options).data()) {}

    /// The generator behind next_id().
    static Snowflake default_generator() { return Snowflake(std::in_place, rimeid_default); }

    Layout layout() const { return Layout(std::in_place, handle()); }

    /// Releases this host's lease.
    void release() const { detail::check_status(rimeid_release(handle())); }

private:
    Snowflake(std::in_place_t, decltype(rimeid_default) create) : Generator(std::in_place, create) {}
};

/// Small, dense numbers from a store.
class Sequence : public Generator {
public:
    explicit Sequence(const std::string &name, const Options &options = {})
        : Generator(std::in_place, rimeid_sequence_new, detail::to_c_string(name),
                    detail::to_c_array(options).data()) {}
};

/// Gives each thread a block of a Snowflake's or a Sequence's IDs. It may outlive its source.
class Pool : public Generator {
public:
    explicit Pool(const Generator &source, const Options &options = {})
        : Generator(std::in_place, rimeid_pool_new, source.handle(), detail::to_c_array(options).data()) {}
};

/// The sequences of one store, by tag.
class Sequences : public detail::Handle<rimeid_sequences, rimeid_sequences_free> {
public:
    explicit Sequences(const Options &options = {})
        : Handle(std::in_place, rimeid_sequences_new, detail::to_c_array(options).data()) {}
    Sequences(std::initializer_list<const char *> options) : Sequences(Options(options.begin(), options.end())) {}

    std::int64_t next(const std::string &tag) const {
        return detail::get_result<std::int64_t>(rimeid_sequences_next, handle(), detail::to_c_string(tag));
    }
};

/// Dated numbers such as SO20270102000001.
class OrderNumbers : public detail::Handle<rimeid_order_numbers, rimeid_order_numbers_free> {
public:
    explicit OrderNumbers(const std::string &name, const Options &options = {})
        : Handle(std::in_place, rimeid_order_numbers_new, detail::to_c_string(name),
                 detail::to_c_array(options).data()) {}

    std::string next() const { return detail::get_text(get_buffer_size(), rimeid_order_numbers_next, handle()); }

    /// Returns nullopt if next() would block.
    std::optional<std::string> try_next() const {
        std::string number(get_buffer_size(), '\0');
        rimeid_status status = rimeid_order_numbers_try_next(handle(), number.data(), number.size());
        if (!detail::check_status(status, RIMEID_WOULD_BLOCK)) return std::nullopt;
        number.pop_back();
        return number;
    }

    /// As Generator::stats.
    std::string stats() const { return detail::get_sized_text(rimeid_order_numbers_stats, handle()); }

    /// As Generator::stat.
    std::optional<std::int64_t> stat(const std::string &name) const {
        return detail::get_optional(RIMEID_NO_VALUE, rimeid_order_numbers_stat, handle(), detail::to_c_string(name));
    }

private:
    std::size_t get_buffer_size() const { return rimeid_order_numbers_size(handle()); }
};

/// An ID from the default generator, which the environment or configure() sets up.
inline std::int64_t next_id() { return detail::get_result<std::int64_t>(rimeid_next_id); }
/// Returns nullopt if next_id() would block.
inline std::optional<std::int64_t> try_next_id() {
    return detail::get_optional(RIMEID_WOULD_BLOCK, rimeid_try_next_id);
}
/// The default generator's statistics, as a JSON object. It never waits, and reports a failure in "last_error".
inline std::string get_stats() { return detail::get_sized_text(rimeid_get_stats); }
/// Sets the default generator's options. They are checked now, and it connects at its first use.
inline void configure(const Options &options) {
    detail::check_status(rimeid_configure(detail::to_c_array(options).data()));
}

/// 13 Crockford base-32 characters, which sort as the IDs do.
inline std::string to_text(std::uint64_t id) { return detail::get_text(RIMEID_TEXT_SIZE, rimeid_to_text, id); }
/// Reads the text form.
inline std::uint64_t from_text(const std::string &text) {
    return detail::get_result<std::uint64_t>(rimeid_from_text, detail::to_c_string(text, RIMEID_INVALID_ID));
}
/// Reads a decimal ID.
inline std::uint64_t parse_id(const std::string &text) {
    return detail::get_result<std::uint64_t>(rimeid_parse_id, detail::to_c_string(text, RIMEID_INVALID_ID));
}

using Uuid = std::array<std::uint8_t, RIMEID_UUID_SIZE>;
using ObjectId = std::array<std::uint8_t, RIMEID_OBJECT_ID_SIZE>;

/// A random UUID.
inline Uuid uuid4() { return detail::get_bytes<Uuid>(rimeid_uuid4); }
inline std::string uuid4_text() { return detail::get_text(RIMEID_UUID_TEXT_SIZE, rimeid_uuid4_text); }
/// A time-ordered UUID. They increase strictly within a process.
inline Uuid uuid7() { return detail::get_bytes<Uuid>(rimeid_uuid7); }
inline std::string uuid7_text() { return detail::get_text(RIMEID_UUID_TEXT_SIZE, rimeid_uuid7_text); }
/// A MongoDB ObjectId.
inline ObjectId object_id() { return detail::get_bytes<ObjectId>(rimeid_object_id); }
inline std::string object_id_text() { return detail::get_text(RIMEID_OBJECT_ID_TEXT_SIZE, rimeid_object_id_text); }

}  // namespace rimeid

#endif
