package io.rimeid;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PoolTest extends Fixture {
    @ParameterizedTest
    @ValueSource(strings = {"default", "sonyflake"})
    void aThreadsIdsIncreaseAcrossAllMethods(String layout) {
        Snowflake source = createBuilder().worker(7).layout(layout).build();
        Pool pool = Pool.of(source);
        LongStream.Builder taken = LongStream.builder();
        for (int size = 0; size < 150; size++) {
            taken.add(pool.next());
            LongStream.of(pool.nextMany(size)).forEach(taken);
            pool.tryNext().ifPresent(taken);
        }
        Layout parts = source.layout();
        assertTrue(LongStream.of(assertIncreasing(taken.build().toArray()))
                .allMatch(id -> parts.decode(id).worker() == 7));
    }

    @Test
    void maxAgeHoldsAfterAnIdlePeriod() throws InterruptedException {
        Snowflake source = createSnowflake(7);
        Pool pool = Pool.builder(source).maxAge(Duration.ofMillis(400)).build();
        for (int count : new int[] {1, 100_000}) {
            takeIds(pool, count);
            // Many short sleeps, so that the expiry timer runs even if the machine stalls during one.
            for (int step = 0; step < 90; step++) {
                Thread.sleep(10);
            }
            long before = System.currentTimeMillis();
            assertTrue(before - source.layout().decode(pool.next()).unixMs() <= 400);
        }
        assertEquals(400L, pool.stats().get("max_age_ms"));
    }

    /** A compiler that read the generation once for the whole loop would let this use an expired block. */
    @Test
    void maxAgeHoldsInASlowCompiledLoop() {
        Snowflake source = createBuilder().worker(0).width(64).build();
        Pool pool = Pool.builder(source).maxAge("400ms").build();
        for (int round = 0; round < 2000; round++) {
            getLastId(pool, 1000, 1);
        }
        // CPU time is a lower bound on the loop's duration that a machine stall does not increase.
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        long startMs = System.currentTimeMillis();
        long startCpuNs = threads.getCurrentThreadCpuTime();
        long lastId = getLastId(pool, 2000, 400_000);
        long cpuMs = (threads.getCurrentThreadCpuTime() - startCpuNs) / 1_000_000;
        assertTrue(source.layout().decode(lastId).unixMs() > startMs + cpuMs / 2 - 400, "cpuMs=" + cpuMs);
    }

    private static long getLastId(Pool pool, int calls, int work) {
        long id = 0;
        long mixed = 1;
        for (int call = 0; call < calls; call++) {
            id = pool.next();
            for (int step = 0; step < work; step++) {
                mixed = mixed * 6364136223846793005L + (mixed >>> 7);
            }
        }
        return mixed == 42 ? -1 : id;
    }

    @Test
    void thirtyTwoThreadsGetDistinctIdsThatAreNeverAheadOfTheClock() throws Exception {
        Snowflake source = createSnowflake(7);
        Layout layout = source.layout();
        Pool pool = Pool.of(source);
        assertDistinct(runInThreads(32, () -> {
            long[] ids = new long[60_000];
            for (int index = 0; index < ids.length; index++) {
                ids[index] = pool.next();
                if (index % 500 == 0) {
                    assertTrue(layout.decode(ids[index]).unixMs() <= System.currentTimeMillis() + 1);
                }
            }
            return assertIncreasing(ids);
        }));
    }

    @Test
    void moreLiveThreadsThanSlotsKeepTheirOwnBlocks() throws Exception {
        Pool pool = Pool.of(createSequenceBuilder("orders").build());
        CyclicBarrier allAlive = new CyclicBarrier(600);
        assertDistinct(runInThreads(600, () -> {
            long first = pool.next();
            allAlive.await();
            long[] ids = LongStream.concat(LongStream.of(first), LongStream.generate(pool).limit(1000)).toArray();
            allAlive.await();
            return assertIncreasing(ids);
        }));
    }

    @Test
    void poolsAndTheirSourceShareNoId() throws Exception {
        Snowflake source = createSnowflake(7);
        List<IdGenerator> all = List.of(source, Pool.of(source), Pool.of(createSnowflake(7)));
        int[] callCount = {0};
        assertDistinct(runInThreads(4, () -> takeIds(() -> all.get(callCount[0]++ % 3).next(), 100_000)));
    }

    @Test
    void shortLivedThreadsSkipNoNumbers() {
        Pool pool = Pool.of(createSequenceBuilder("orders").build());
        long[] numbers = new long[10_000];
        for (int first = 0; first < numbers.length; first += 50) {
            try (var threads = Executors.newThreadPerTaskExecutor(Thread::new)) {
                IntStream.range(first, first + 50).forEach(i -> threads.execute(() -> numbers[i] = pool.next()));
            }
        }
        assertArrayEquals(LongStream.rangeClosed(1, 10_000).toArray(), assertDistinct(List.of(numbers)));
    }

    @Test
    void aSequencePoolKeepsStrideAndMax() {
        Pool pool = Pool.of(createSequenceBuilder("odd").stride(2).offset(1).max(9999).build());
        assertArrayEquals(LongStream.iterate(1, n -> n + 2).limit(5000).toArray(), pool.nextMany(5000));
        assertFails(ErrorKind.Exhausted, pool::next);
        assertFails(ErrorKind.Exhausted, pool::next);
    }

    @Test
    void theLargestLongIsIssuedOnce() {
        Pool pool = Pool.of(createSequenceBuilder("end").start(Long.MAX_VALUE - 99).build());
        assertEquals(Long.MAX_VALUE - 1, assertIncreasing(pool.nextMany(99))[98]);
        assertFails(ErrorKind.Exhausted, () -> assertEquals(Long.MAX_VALUE, pool.nextMany(2)[1]));
    }

    @Test
    void aPoolOutlivesTheObjectOfItsSource() {
        Pool pool = Pool.of(createSnowflake(7));
        assertIncreasing(LongStream.range(0, 5).flatMap(round -> {
            System.gc();
            return LongStream.of(pool.nextMany(10_000));
        }).toArray());
    }

    @Test
    void invalidOptionsAreRejected() {
        Snowflake source = createSnowflake(7);
        assertFails(ErrorKind.InvalidOption, () -> Pool.of(Pool.of(source)));
        assertFails(ErrorKind.InvalidOption, () -> Pool.builder(source).maxAge("soon").build(), "max_age", "soon");
    }
}
