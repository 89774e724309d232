package io.rimeid;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SnowflakeTest extends Fixture {
    @Test
    void anIdHoldsItsWorkerAndTheTimeOfTheCall() {
        Snowflake ids = createSnowflake(7);
        long before = System.currentTimeMillis();
        Layout.Parts parts = ids.layout().decode(ids.next());
        assertTrue(before - 1 <= parts.unixMs() && parts.unixMs() <= System.currentTimeMillis() + 1, parts.toString());
        assertEquals(7, parts.worker());
        assertEquals(Layout.of("default"), ids.layout());
    }

    @Test
    void allMethodsShareOneIncreasingOrder() {
        Snowflake ids = createSnowflake(7);
        long[] all = new long[10_003];
        all[0] = ids.next();
        ids.fill(all, 1, 5001);
        System.arraycopy(ids.nextMany(5000), 0, all, 5001, 5000);
        OptionalLong polled;
        do {
            polled = ids.tryNext();
        } while (polled.isEmpty());
        all[10_001] = polled.getAsLong();
        all[10_002] = ids.getAsLong();
        assertIncreasing(all);
    }

    @Test
    void fillWritesOnlyItsRange() {
        Snowflake ids = createSnowflake(7);
        long[] array = {-1, -1, -1, -1};
        ids.fill(array, 1, 3);
        ids.fill(array, 4, 4);
        assertArrayEquals(new int[] {-1, 1, 1, -1}, Arrays.stream(array).mapToInt(Long::signum).toArray());
        assertEquals(0, ids.nextMany(0).length);
        assertThrows(IndexOutOfBoundsException.class, () -> ids.fill(array, 2, 5));
        assertThrows(IndexOutOfBoundsException.class, () -> ids.fill(array, 3, 2));
        assertThrows(NullPointerException.class, () -> ids.fill(null));
    }

    @ParameterizedTest
    @ValueSource(longs = {-1, 100_000_001, 1_000_000_000_000L, Long.MAX_VALUE, Long.MIN_VALUE})
    void anOutOfRangeCountIsRejected(long count) {
        Snowflake ids = createSnowflake(7);
        for (IdGenerator each : List.of(ids, Pool.of(ids), createSequenceBuilder("orders").build())) {
            assertFails(ErrorKind.InvalidOption, () -> each.nextMany(count), Long.toString(count));
        }
    }

    @Test
    void threadsNeverShareAnId() throws Exception {
        Snowflake ids = createSnowflake(7);
        assertDistinct(runInThreads(8, () -> assertIncreasing(takeIds(ids, 100_000))));
    }

    @Test
    void aGeneratorPerCallRepeatsNothing() {
        assertIncreasing(takeIds(() -> createSnowflake(1).next(), 10_000));
    }

    @Test
    void twoLiveObjectsShareOneOrder() {
        Snowflake[] both = {createSnowflake(1), createBuilder().worker(1).timeout("9s").build()};
        int[] callCount = {0};
        assertIncreasing(takeIds(() -> both[callCount[0]++ & 1].next(), 50_000));
    }

    @Test
    void theDefaultGeneratorFollowsConfigure() {
        for (int worker : new int[] {3, 4}) {
            RimeId.configure(createBuilder().worker(worker));
            long id = RimeId.nextId();
            Snowflake generator = RimeId.defaultGenerator();
            assertEquals(worker, generator.layout().decode(id).worker());
            assertIncreasing(new long[] {id, generator.next(), RimeId.nextId()});
        }
        assertFails(ErrorKind.InvalidOption, () -> RimeId.configure(createBuilder().worker(1024)), "worker");
        assertEquals(4L, RimeId.defaultGenerator().stats().get("worker"));
    }

    @Test
    void aWorkerIsNeverGuessed() {
        RimeIdException error = assertFails(ErrorKind.WorkerRequired,
                () -> createBuilder().build(), "worker", "coordinator");
        assertFalse(error.isRetryable());
        assertFails(ErrorKind.InvalidOption, () -> createSnowflake(-1), "-1", "1023");
        assertFails(ErrorKind.InvalidOption, () -> createBuilder().worker((1L << 32) + 7).build(), "4294967303");
    }

    @Test
    void datacenterIsTheHighPartOfTheWorkerField() {
        Snowflake ids = createBuilder().datacenter(3).worker(2).build();
        assertEquals(3 * 32 + 2, ids.layout().decode(ids.next()).worker());
        assertFails(ErrorKind.InvalidOption, () -> createBuilder().datacenter(3).worker(32).build(), "worker", "31");
    }

    @Test
    void widthUsesAdjacentWorkers() {
        Snowflake ids = createBuilder().worker(8).width(4).build();
        Layout layout = ids.layout();
        long[] workers = Arrays.stream(assertIncreasing(ids.nextMany(100_000)))
                .map(id -> layout.decode(id).worker()).distinct().sorted().toArray();
        assertArrayEquals(new long[] {8, 9, 10, 11}, workers);
    }

    @Test
    void aboveGuardsAMigration() {
        long tomorrow = Layout.of("default").compose(Instant.now().plus(1, ChronoUnit.DAYS), 0, 0);
        assertFails(ErrorKind.InvalidOption, () -> createBuilder().worker(7).above(tomorrow).build(), "above");
        assertTrue(createBuilder().worker(7).above(12345).build().next() > 12345);
    }

    @Test
    void aNamespaceKeepsItsLayout() {
        Snowflake ids = createBuilder().worker(7).namespace("shop").layout(Layout.of("twitter")).build();
        assertEquals(Layout.of("twitter"), ids.layout());
        assertFails(ErrorKind.LayoutMismatch,
                () -> createBuilder().worker(8).namespace("shop").layout("discord").build());
    }

    @Test
    void aReleasedWorkerCanBeLeasedByAnotherHost() throws InterruptedException {
        Snowflake first =
                createBuilder().coordinator(getStoreUrl()).workerRange("5-5").lease(Duration.ofMinutes(1)).build();
        long id = first.next();
        Snowflake.Builder other = Snowflake.builder().coordinator(getStoreUrl()).workerRange("5-5")
                .stateDir(directory.resolve("state2")).runtimeDir(directory.resolve("runtime2"));
        assertTrue(assertFails(ErrorKind.NoFreeWorker, other::build).isRetryable());
        first.release();
        Thread.sleep(100);
        long next = other.build().next();
        assertEquals(5, first.layout().decode(next).worker());
        assertTrue(next > id);
    }

    @Test
    void statsHaveJavaTypes() {
        Map<String, Object> stats = createSnowflake(7).stats();
        assertEquals(true, stats.get("healthy"));
        assertEquals(7L, stats.get("worker"));
        assertEquals("default", stats.get("namespace"));
        assertTrue(stats.containsKey("last_error"));
        assertNull(stats.get("last_error"));
        assertThrows(UnsupportedOperationException.class, stats::clear);
    }

    @Test
    void shardsAreEvenAtTwoCallsATick() throws InterruptedException {
        Snowflake ids = createSnowflake(7);
        int[] shards = new int[4];
        for (int call = 0; call < 2400; call++) {
            shards[(int) (ids.next() % shards.length)]++;
            ids.next();
            Thread.sleep(1);
        }
        assertTrue(Arrays.stream(shards).allMatch(count -> Math.abs(count - 600) < 120), Arrays.toString(shards));
    }
}
