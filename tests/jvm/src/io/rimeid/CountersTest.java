package io.rimeid;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.LocalDate;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class CountersTest extends Fixture {
    @Test
    void aSequenceCountsFromItsStart() {
        Sequence orders = createSequenceBuilder("orders").start(500).step(10).maxStep(100).build();
        assertEquals(500, orders.next());
        assertArrayEquals(LongStream.range(501, 5501).toArray(), orders.nextMany(5000));
        assertEquals("orders", orders.name());
        assertEquals("orders", orders.stats().get("name"));
    }

    @Test
    void aMissingSequenceIsNotCreatedWithoutStart() {
        assertFails(ErrorKind.UnknownSequence,
                () -> Sequence.builder("typo").store(getStoreUrl()).build().next(), "typo");
        assertFails(ErrorKind.InvalidOption, () -> Sequence.builder("orders").build(), "store");
        assertThrows(NullPointerException.class, () -> Sequence.builder(null));
    }

    @Test
    void aSequenceEndsAtItsMax() {
        Sequence orders = createSequenceBuilder("orders").max(3).build();
        assertArrayEquals(new long[] {1, 2, 3}, takeIds(orders, 3));
        assertFails(ErrorKind.Exhausted, orders::next);
    }

    @Test
    void manyObjectsAndThreadsShareACounter() throws Exception {
        assertDistinct(runInThreads(8, () -> takeIds(createSequenceBuilder("orders").step(10).build(), 5000)));
    }

    @Test
    void specialCharactersInNamesArePreserved() {
        Sequences sequences = Sequences.builder().store(getStoreUrl()).start(1).build();
        for (String name : List.of("a'b\"c", "../x", "a/b", "with space", "订单", "\uD83D\uDE00", "\uD83D\uDE01")) {
            assertEquals(1, sequences.next(name), name);
            assertEquals(name, sequences.get(name).stats().get("name"));
        }
    }

    @Test
    void aTagIsOpenedOnce() throws Exception {
        Sequences sequences = Sequences.builder().store(getStoreUrl()).start(1).build();
        assertEquals(1, sequences.next("users"));
        List<String> notifiedNames = new ArrayList<>();
        sequences.onOpen(sequence -> notifiedNames.add(sequence.name()));
        long[] all = assertDistinct(runInThreads(16, () -> takeIds(() -> sequences.next("orders"), 1000)));
        assertEquals(16_000, all[all.length - 1]);
        assertSame(sequences.get("orders"), sequences.get("orders"));
        assertEquals(List.of("users", "orders"), notifiedNames);
        assertEquals(Set.of("users", "orders"), sequences.opened().keySet());
    }

    @Test
    void anUnknownTagWorksOnceItExists() {
        Sequences sequences = Sequences.builder().store(getStoreUrl()).build();
        assertFails(ErrorKind.UnknownSequence, () -> sequences.next("late"), "late");
        long first = createSequenceBuilder("late").build().next();
        assertTrue(sequences.next("late") > first);
    }

    @Test
    void anOrderNumberHasPrefixDateAndCounter() {
        ZoneId zone = ZoneId.of("Asia/Shanghai");
        LocalDate before = LocalDate.now(zone);
        OrderNumbers orders = OrderNumbers.builder("orders").store(getStoreUrl()).prefix("单号").zone(zone).build();
        String number = orders.next();
        assertTrue(Stream.of(before, LocalDate.now(zone)).map(DateTimeFormatter.BASIC_ISO_DATE::format)
                .anyMatch(day -> number.equals("单号" + day + "000001")), number);
        assertEquals(true, orders.stats().get("healthy"));
        assertEquals("orders", orders.name());
    }

    @Test
    void javaZoneIdsAreAccepted() {
        for (ZoneId zone : List.of(ZoneOffset.UTC, ZoneOffset.ofHours(8), ZoneId.of("UTC"), ZoneId.of("GMT+08:00"))) {
            assertTrue(OrderNumbers.builder("in " + zone).store(getStoreUrl()).zone(zone).build().next()
                    .endsWith("000001"));
        }
    }

    @Test
    void aFullPeriodIsExhaustedAndNeverWraps() {
        OrderNumbers orders =
                OrderNumbers.builder("orders").store(getStoreUrl()).pattern("%Y").digits(5).step(20_000).build();
        assertTrue(Stream.generate(orders::next).limit(99_999).reduce((a, b) -> b).orElseThrow().endsWith("99999"));
        assertFails(ErrorKind.Exhausted, orders::next);
        assertFails(ErrorKind.LayoutMismatch, () -> OrderNumbers.builder("orders").store(getStoreUrl()).build().next());
    }
}
