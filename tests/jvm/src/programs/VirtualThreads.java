package programs;

import io.rimeid.OrderNumbers;
import io.rimeid.Pool;
import io.rimeid.RimeId;
import io.rimeid.Sequence;
import io.rimeid.Sequences;
import io.rimeid.Snowflake;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.stream.Stream;

/**
 * Blocks virtual threads in each call that can wait for the store. The argument is the URL of a second store.
 *
 * <p>The first input line creates the generators. The second, sent during an outage, starts the calls and prints a
 * number from the second store and the counts of blocked calls, of all calls and of platform threads. The third, sent
 * after the outage, prints the count of distinct order numbers that 1,000 more threads waited for.
 */
public final class VirtualThreads {
    private static final Executor VIRTUAL = Thread::startVirtualThread;

    public static void main(String[] arguments) throws InterruptedException {
        IO.readln();
        Sequence sequence = Sequence.builder("a").start(1).step(1).maxStep(1).build();
        Pool pool = Pool.of(sequence);
        Sequences sequences = Sequences.builder().start(1).build();
        OrderNumbers orders = OrderNumbers.builder("a").build();
        Snowflake leased = Snowflake.builder().namespace("leased").build();
        Snowflake released = Snowflake.builder().namespace("released").build();
        released.release();
        Stream<Runnable> calls = Stream.of(
                sequence::next,
                () -> sequence.nextMany(3),
                pool::next,
                () -> pool.nextMany(3),
                () -> sequences.next("b"),
                orders::next,
                released::next,
                leased::release,
                RimeId::nextId,
                RimeId::defaultGenerator,
                () -> Snowflake.builder().namespace("new").build(),
                () -> Sequence.builder("c").start(1).build(),
                () -> OrderNumbers.builder("c").build());
        IO.println("ok ready");

        IO.readln();
        // These start first, so that each reaches its native call before the store's concurrency limit is reached.
        var results = calls.map(call -> CompletableFuture.runAsync(call, VIRTUAL)).toList();
        Thread.sleep(200);
        List<CompletableFuture<String>> orderNumbers =
                Stream.generate(() -> CompletableFuture.supplyAsync(orders::next, VIRTUAL)).limit(1000).toList();
        long unrelatedNumber = CompletableFuture.supplyAsync(
                () -> Sequence.builder("a").store(arguments[0]).start(7).build().next(), VIRTUAL).join();
        long blockedCount = results.stream().filter(result -> !result.isDone()).count();
        IO.println("ok " + unrelatedNumber + " " + blockedCount + " " + results.size() + " "
                + ManagementFactory.getThreadMXBean().getThreadCount());

        IO.readln();
        results.forEach(CompletableFuture::join);
        IO.println("ok " + orderNumbers.stream().map(CompletableFuture::join).distinct().count());
    }
}
