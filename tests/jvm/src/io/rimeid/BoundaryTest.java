package io.rimeid;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.time.Duration;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.logging.Filter;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import org.junit.jupiter.api.Test;

class BoundaryTest extends Fixture {
    @Test
    void anOptionCanBeSetByAnySpellingOfItsName() {
        Snowflake ids = createBuilder().option("worker", " 07 ")
                .option("max-rollback", "2s").option("maxRollback", "3s").build();
        assertEquals(7L, ids.stats().get("worker"));
        assertFails(ErrorKind.InvalidOption, () -> createBuilder().worker(7).option("wroker", 7).build(), "wroker");
        assertFails(ErrorKind.WorkerRequired,
                () -> createBuilder().worker(7).option("worker", null).coordinator(null).build());
    }

    @Test
    void aDurationIsExact() {
        Snowflake source = createSnowflake(7);
        assertEquals(1500L, Pool.builder(source).maxAge(Duration.ofMillis(1500)).build().stats().get("max_age_ms"));
        for (Duration bad : List.of(Duration.ofMillis(-1500), Duration.ofSeconds(Long.MAX_VALUE, 1))) {
            assertFails(ErrorKind.InvalidOption, () -> createBuilder().worker(7).timeout(bad).build(), "timeout");
        }
    }

    @Test
    void aPanicBecomesAnException() {
        // The native library panics on a handle of the wrong type.
        Pool pool = Pool.of(createSnowflake(7));
        assertFalse(assertFails(ErrorKind.Internal, () -> Native.release(pool.handle), "panic").isRetryable());
        assertTrue(pool.next() > 0);
    }

    @Test
    void anExceptionCanBeSerialized() throws Exception {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        RimeIdException error = assertFails(ErrorKind.InvalidId, () -> RimeId.parseId("订单"), "订单");
        try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
            out.writeObject(error);
        }
        Object copy = new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
        assertEquals("io.rimeid.RimeIdException: InvalidId: " + error.getMessage(), copy.toString());
    }

    @Test
    void aVirtualThreadGetsItsOwnStackTraceAndKeepsItsInterruptStatus() throws Exception {
        runInThread(Thread.ofVirtual(), () -> {
            Thread.currentThread().interrupt();
            assertEquals(1, createSequenceBuilder("orders").build().next());
            var error = assertFails(ErrorKind.WorkerRequired, () -> createBuilder().build());
            assertTrue(List.of(error.getStackTrace()).toString().contains("BoundaryTest"));
            assertTrue(Thread.interrupted());
        });
    }

    @Test
    void aVirtualThreadFillsABatchThatSpansTicks() throws Exception {
        runInThread(Thread.ofVirtual(), () -> assertTrue(assertIncreasing(createSnowflake(7).nextMany(50_000))[0] > 0));
    }

    @Test
    void aWarningReachesALoggerThatItselfTakesAnId() throws Exception {
        runInThread(Thread.ofPlatform(), () -> assertWarningIsLoggedOnCaller("platform"));
        runInThread(Thread.ofVirtual(), () -> assertWarningIsLoggedOnCaller("virtual"));
    }

    private static void runInThread(Thread.Builder builder, Runnable test) throws Exception {
        CompletableFuture.runAsync(test, builder::start).get();
    }

    private void assertWarningIsLoggedOnCaller(String namespace) {
        Pool pool = Pool.of(createSnowflake(7));
        List<LogRecord> records = new ArrayList<>();
        List<Thread> threads = new ArrayList<>();
        Logger logger = Logger.getLogger("io.rimeid");
        Filter recorder = entry -> records.add(entry) && threads.add(Thread.currentThread()) && pool.next() < 0;
        logger.setFilter(recorder);
        try {
            // These 35 bits of milliseconds last 397 days, so the layout is in its last year.
            String ending = "time=35,worker=10,sequence=12,epoch=" + LocalDate.now().minusDays(300);
            createBuilder().worker(7).namespace(namespace).layout(ending).build().next();
        } finally {
            logger.setFilter(null);
        }
        assertTrue(records.stream().anyMatch(r -> r.getLevel() == Level.WARNING && r.getMessage().contains("layout")));
        assertEquals(Set.of(Thread.currentThread()), Set.copyOf(threads));
    }
}
