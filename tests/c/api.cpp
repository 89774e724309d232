// rimeid.hpp, under AddressSanitizer. RIMEID_STORE is an empty file store.
#include <algorithm>
#include <ranges>
#include <rimeid.hpp>
#include <thread>
#include <type_traits>

#include "check.h"

using namespace std::chrono_literals;

template <class... Types>
constexpr bool move_only = ((!std::is_copy_constructible_v<Types> && std::is_nothrow_move_constructible_v<Types> &&
                             std::is_nothrow_move_assignable_v<Types>) && ...);
static_assert(move_only<rimeid::Snowflake, rimeid::Pool, rimeid::Sequence, rimeid::Sequences, rimeid::OrderNumbers,
                        rimeid::Layout, rimeid::Generator>);

template <class Call>
static std::string get_thrown_kind(Call call) {
    try {
        call();
    } catch (const rimeid::Error &error) {
        CHECK(strlen(error.what()) > 10 && !error.retryable());
        return error.kind();
    }
    return "nothing";
}
#define CHECK_THROWS(kind, ...) CHECK(get_thrown_kind([&] { __VA_ARGS__; }) == kind)

CASE(all_constructors_share_one_increasing_order) {
    rimeid::Snowflake a{"worker=7", "timeout=9s"};
    rimeid::Snowflake b({"worker=7", "timeout=9s"});
    rimeid::Snowflake c({"worker=" + std::to_string(7)});
    rimeid::configure({"worker=7", "timeout=9s"});
    setenv("RIMEID_WORKER", "7", 1);
    rimeid::Snowflake d;
    std::vector<std::int64_t> ids = a.next_many(10000);
    ids.insert(ids.end(), {b.next(), c.next(), d.next(), rimeid::next_id()});
    ids.push_back(rimeid::Snowflake::default_generator().next());
    std::optional<std::int64_t> id;
    while (!(id = a.try_next())) sleep_ms(1);
    ids.push_back(*id);
    while (!(id = rimeid::try_next_id())) sleep_ms(1);
    ids.push_back(*id);
    a.release();
    ids.push_back(a.next());
    CHECK(std::ranges::adjacent_find(ids, std::greater_equal<>()) == ids.end());
    CHECK(a.next_many(0).empty() && a.layout().name() == "default" && a.layout().decode(ids[0]).worker == 7);
    CHECK(a.stat("worker") == 7 && !a.stat("last_error") && a.stats().back() == '}');
}

CASE(failures_throw_their_kind) {
    CHECK_THROWS("WorkerRequired", rimeid::next_id());
    CHECK(rimeid::get_stats().contains("WorkerRequired"));
    CHECK_THROWS("InvalidOption", rimeid::Snowflake{"worker=1024"});
    CHECK_THROWS("InvalidOption", rimeid::Layout("myspace"));
    CHECK_THROWS("InvalidOption", rimeid::Sequence(std::string("a\0b", 3), {"start=1"}));
    CHECK_THROWS("UnknownSequence", rimeid::Sequence("orders").next());
    CHECK_THROWS("InvalidId", rimeid::parse_id("1.5418E+18"));
    rimeid::Snowflake first{"worker=1"};
    CHECK_THROWS("InvalidOption", first.next_many(1000000000000));
    rimeid::Generator second = std::move(first);
    CHECK_THROWS("NullPointer", first.next());
    CHECK(second.next() > 0);
}

CASE(a_pool_outlives_its_source_and_serves_threads) {
    const rimeid::Pool pool(rimeid::Snowflake{"worker=1"}, {"max_age=500ms"});
    std::vector<std::int64_t> ids(40000);
    std::vector<std::jthread> threads;
    for (auto chunk : ids | std::views::chunk(10000))
        threads.emplace_back([&, chunk] { std::ranges::generate(chunk, [&] { return pool.next(); }); });
    threads.clear();
    CHECK(are_distinct(ids.data(), ids.size(), sizeof ids[0]) && pool.stat("max_age_ms") == 500);
}

CASE(stores_give_sequences_and_order_numbers) {
    rimeid::Sequence sequence("orders", {"start=5", "step=10"});
    CHECK(sequence.next_many(3) == (std::vector<std::int64_t>{5, 6, 7}) && rimeid::Pool(sequence).next() == 8);
    rimeid::Sequences by_tag{"start=1"};
    CHECK(by_tag.next("a") == 1 && by_tag.next("a") == 2 && by_tag.next("b") == 1);
    rimeid::OrderNumbers numbers("orders", {"prefix=SO", "pattern=%Y"});
    CHECK(numbers.next().substr(6) == "000001");
    std::optional<std::string> number;
    while (!(number = numbers.try_next())) sleep_ms(1);
    CHECK(number->substr(6) == "000002" && numbers.stat("healthy") == 1 && numbers.stats().front() == '{');
}

CASE(layouts_accept_chrono_time_points) {
    rimeid::Layout discord("discord");
    rimeid::Parts parts = discord.decode(175928847299117063);
    CHECK(parts.time() == rimeid::Time(1462015105796ms) && parts.worker == 32 && parts.sequence == 7);
    CHECK(discord.compose(parts.time() + 900us, 32, 7) == 175928847299117063);
    auto [low, high] = discord.bounds(parts.time(), std::chrono::system_clock::now());
    CHECK(low == discord.compose(parts.time()) && high > low);
    CHECK(discord.info().time_bits == 42 && discord.ends_at() > std::chrono::system_clock::now());
}

CASE(text_uuids_and_object_ids_have_their_formats) {
    CHECK(rimeid::to_text(38390726480144748) == "0123456789ABC");
    CHECK(rimeid::from_text("0123456789abc") == rimeid::parse_id("38390726480144748"));
    CHECK(rimeid::uuid4()[6] >> 4 == 4 && rimeid::uuid4_text().size() == 36 && rimeid::uuid4_text()[14] == '4');
    rimeid::Uuid earlier = rimeid::uuid7();
    CHECK(earlier < rimeid::uuid7() && rimeid::uuid7_text()[14] == '7');
    CHECK(rimeid::object_id() != rimeid::object_id() && rimeid::object_id_text().size() == 24);
}
