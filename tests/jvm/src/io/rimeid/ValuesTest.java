package io.rimeid;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ValuesTest extends Fixture {
    private static final Layout DEFAULT = Layout.of("default");

    @ParameterizedTest
    @CsvSource({
        "twitter,   1541815603606036480, 2022-06-28T16:07:40.105Z, 378, 0",
        "hutool,    1278735254782615552, 2020-07-02T17:00:17.149Z, 354, 0",
        "discord,   175928847299117063,  2016-04-30T11:18:25.796Z, 32,  7",
        "instagram, 2958557661194367726, 2022-10-27T21:52:58.607Z, ,",
        "sonyflake, 465233541865341384,  2023-06-15T12:00:00.000Z, 456, 123",
        "mastodon,  103270115826048975,  2019-12-08T03:48:33.849Z, ,",
        "tsid,      38390726480144748,   2020-04-15T22:31:02.458Z, ,",
        "cosid,     295913926632165376,  2022-03-20T05:36:17.924Z, 5,   0",
    })
    void publishedIdsDecode(String name, long id, Instant time, Long worker, Long sequence) {
        Layout layout = Layout.of(name);
        Layout.Parts parts = layout.decode(id);
        assertEquals(time, parts.time());
        if (worker != null) {
            assertEquals(new Layout.Parts(time.toEpochMilli(), worker, sequence), parts);
        }
        assertEquals(parts, layout.decode(Long.toString(id)));
        assertEquals(id, layout.compose(time, parts.worker(), parts.sequence()));
    }

    @Test
    void aLayoutDescribesItself() {
        Layout layout = Layout.of(" time=39,sequence=8,worker=16,tick=10ms,epoch=2014-09-01 ");
        assertEquals(Layout.of("SonyFlake"), layout);
        assertEquals(Layout.of("sonyflake").hashCode(), layout.hashCode());
        assertEquals(layout, Layout.of(layout.toString()));
        assertNotEquals(DEFAULT, layout);
        assertEquals(List.of(39, 16, 8), List.of(layout.timeBits(), layout.workerBits(), layout.sequenceBits()));
        assertEquals(Duration.ofMillis(10), layout.tick());
        assertEquals(Instant.parse("2014-09-01T00:00:00Z"), layout.epoch());
        assertEquals(layout.epoch().plusMillis(10L << 39), layout.endsAt());
    }

    @Test
    void aLayoutRunsOutWithoutWrapping() {
        assertEquals(Long.MAX_VALUE, DEFAULT.compose(DEFAULT.endsAt().minusMillis(1), 1023, 4095));
        for (Instant time : List.of(DEFAULT.endsAt(), DEFAULT.epoch().minusMillis(1), Instant.MAX, Instant.MIN)) {
            assertNotEquals(ErrorKind.Internal,
                    assertThrows(RimeIdException.class, () -> DEFAULT.compose(time, 0, 0)).kind());
        }
        assertFails(ErrorKind.InvalidOption, () -> DEFAULT.compose(Instant.now(), -1, 0), "worker");
        assertFails(ErrorKind.InvalidOption, () -> DEFAULT.compose(Instant.now(), 0, 4096), "sequence");
        assertFails(ErrorKind.InvalidOption, () -> Layout.of("time=43,worker=10,sequence=12"));
        assertFails(ErrorKind.InvalidOption,
                () -> createBuilder().worker(1).layout("time=41,worker=10,sequence=12,epoch=2999-01-01").build());
        assertFails(ErrorKind.Exhausted,
                () -> createBuilder().worker(1).layout("time=30,worker=10,sequence=12,epoch=2020-01-01").build()
                        .next());
    }

    @Test
    void boundsHoldExactlyTheIdsOfASpan() {
        Instant start = Instant.parse("2026-03-01T00:00:00Z");
        Instant end = start.plusSeconds(60);
        assertEquals(new Layout.Bounds(DEFAULT.compose(start, 0, 0), DEFAULT.compose(end, 0, 0)),
                DEFAULT.bounds(start, end));
        assertTrue(DEFAULT.compose(end, 1023, 4095) < DEFAULT.bounds(start, end.plusNanos(1)).high());
        assertEquals(new Layout.Bounds(0, Long.MAX_VALUE), DEFAULT.bounds(Instant.MIN, Instant.MAX));
        assertFails(ErrorKind.InvalidOption, () -> DEFAULT.bounds(end, start));
    }

    @Test
    void noDigitIsLost() {
        long id = 738529527931269425L;
        Layout.Parts parts = DEFAULT.decode(id);
        assertEquals(id, DEFAULT.compose(parts.time(), parts.worker(), parts.sequence()));
        assertEquals(id, RimeId.parseId(" \"738529527931269425\"\r\n"));
        assertEquals(id, RimeId.fromText(RimeId.toText(id)));
        assertFails(ErrorKind.InvalidId, () -> DEFAULT.decode("1.5418E+18"), "lost");
        assertFails(ErrorKind.InvalidId, () -> RimeId.parseId(String.valueOf((double) id)), "lost");
        for (String bad : List.of("18446744073709551616", "-5", "", "12\u000034", "\uD800")) {
            assertFails(ErrorKind.InvalidId, () -> DEFAULT.decode(bad));
        }
    }

    @Test
    void anUnsignedIdIsDecodedFromTextAndNeverBecomesNegative() {
        assertEquals(1023, Layout.of("discord").decode("18446744073709551615").worker());
        assertFails(ErrorKind.InvalidId, () -> RimeId.parseId("9223372036854775808"), "long");
        assertFails(ErrorKind.InvalidId, () -> RimeId.fromText("FZZZZZZZZZZZZ"), "long");
        assertFails(ErrorKind.InvalidId, () -> DEFAULT.decode(-1), "negative");
        assertFails(ErrorKind.InvalidId, () -> RimeId.toText(-1), "negative");
    }

    @Test
    void theTextFormIsTsids() {
        assertEquals("0123456789ABC", RimeId.toText(38390726480144748L));
        assertEquals(38390726480144748L, RimeId.fromText("0123456789abc"));
        assertFails(ErrorKind.InvalidId, () -> RimeId.fromText("too short"));
        assertThrows(NullPointerException.class, () -> RimeId.fromText(null));
    }

    @Test
    void uuidsAreValidJavaUuids() {
        UUID random = RimeId.uuid4();
        assertEquals(List.of(4, 2), List.of(random.version(), random.variant()));
        assertEquals(50_000, Stream.generate(RimeId::uuid4).limit(50_000).distinct().count());

        long before = System.currentTimeMillis();
        UUID timed = RimeId.uuid7();
        long unixMs = timed.getMostSignificantBits() >>> 16;
        assertEquals(List.of(7, 2), List.of(timed.version(), timed.variant()));
        assertTrue(before - 1 <= unixMs && unixMs <= System.currentTimeMillis() + 1);
        List<UUID> many = Stream.generate(RimeId::uuid7).limit(50_000).toList();
        assertEquals(many, many.stream().distinct().sorted().toList());
    }

    @Test
    void anObjectIdStartsWithItsTime() {
        long before = Instant.now().getEpochSecond();
        String id = RimeId.objectId();
        assertTrue(id.matches("[0-9a-f]{24}"), id);
        long seconds = Long.parseLong(id.substring(0, 8), 16);
        assertTrue(before - 1 <= seconds && seconds <= Instant.now().getEpochSecond());
        assertEquals(50_000, Stream.generate(RimeId::objectId).limit(50_000).distinct().count());
    }
}
