package io.rimeid;

import static java.lang.ref.Reference.reachabilityFence;
import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.time.Instant;

/**
 * How time, worker and sequence share the bits of an ID.
 *
 * <pre>{@code
 * Instant created = Layout.of("discord").decode(175928847299117063L).time();
 * }</pre>
 */
public final class Layout {
    private final long handle;
    private final String text;

    /** Epoch, end and tick in milliseconds, then the bits of time, worker and sequence. */
    private final long[] dimensions = new long[6];

    Layout(long handle) {
        this.handle = handle;
        Native.registerCleaner(this, handle);
        text = Native.describeLayout(handle, dimensions);
        reachabilityFence(this);
    }

    /**
     * {@return a preset or a described layout}
     *
     * @param text a preset such as {@code default} or {@code twitter}, or fields from high bits to low:
     *     {@code time=39,sequence=8,worker=16,tick=10ms,epoch=2014-09-01}
     * @throws RimeIdException {@code InvalidOption} if it is neither
     */
    public static Layout of(String text) {
        return new Layout(Native.parseLayout(requireNonNull(text, "text")));
    }

    /**
     * {@return the parts of an ID}
     *
     * @param id the ID
     * @throws RimeIdException {@code InvalidId} if it is negative or has more bits than the layout
     */
    public Parts decode(long id) {
        long[] parts = new long[3];
        Native.decode(handle, id, parts);
        reachabilityFence(this);
        return new Parts(parts[0], parts[1], parts[2]);
    }

    /**
     * {@return the parts of an ID}
     *
     * @param id decimal text, which may be above {@link Long#MAX_VALUE} and have spaces or quotes around it
     * @throws RimeIdException {@code InvalidId} if it is no ID, or has lost digits
     */
    public Parts decode(String id) {
        long[] parts = new long[3];
        Native.decodeText(handle, requireNonNull(id, "id"), parts);
        reachabilityFence(this);
        return new Parts(parts[0], parts[1], parts[2]);
    }

    /**
     * {@return the ID that has these parts, for a backfill or a fixture} It is not guaranteed unique.
     *
     * @param time the time, which is truncated to the layout's tick
     * @param worker the worker
     * @param sequence the sequence
     * @throws RimeIdException if a part does not fit the layout
     */
    public long compose(Instant time, long worker, long sequence) {
        long id = Native.compose(handle, toUnixMs(time), worker, sequence);
        reachabilityFence(this);
        return id;
    }

    /**
     * {@return the IDs that stand for a span of time, for a query by primary key}
     *
     * @param start the first instant
     * @param end the instant after the last
     * @throws RimeIdException {@code InvalidOption} if the span ends before it starts
     */
    public Bounds bounds(Instant start, Instant end) {
        long[] ids = new long[2];
        Native.getBounds(handle, toUnixMsCeiling(start), toUnixMsCeiling(end), ids);
        reachabilityFence(this);
        return new Bounds(ids[0], ids[1]);
    }

    /** Saturates for an instant that overflows a {@code long}, such as {@link Instant#MAX}. */
    private static long toUnixMs(Instant time) {
        long limit = Long.MAX_VALUE / 2000;
        return Math.clamp(time.getEpochSecond(), -limit, limit) * 1000 + time.getNano() / 1_000_000;
    }

    /** An ID's timestamp is in whole milliseconds, so it precedes {@code time} exactly if it precedes the result. */
    private static long toUnixMsCeiling(Instant time) {
        return toUnixMs(time) + (time.getNano() % 1_000_000 == 0 ? 0 : 1);
    }

    /** {@return the time of the first tick} */
    public Instant epoch() {
        return Instant.ofEpochMilli(dimensions[0]);
    }

    /** {@return when the layout runs out of IDs} */
    public Instant endsAt() {
        return Instant.ofEpochMilli(dimensions[1]);
    }

    /** {@return the unit of the time field} */
    public Duration tick() {
        return Duration.ofMillis(dimensions[2]);
    }

    /** {@return the width of the time field} */
    public int timeBits() {
        return (int) dimensions[3];
    }

    /** {@return the width of the worker field} */
    public int workerBits() {
        return (int) dimensions[4];
    }

    /** {@return the width of the sequence field} */
    public int sequenceBits() {
        return (int) dimensions[5];
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Layout layout && text.equals(layout.text);
    }

    @Override
    public int hashCode() {
        return text.hashCode();
    }

    /** {@return the preset's name or the description, which {@link #of} reads} */
    @Override
    public String toString() {
        return text;
    }

    /**
     * The fields of an ID.
     *
     * @param unixMs the time, in milliseconds since 1970
     * @param worker the worker
     * @param sequence the index within the tick
     */
    public record Parts(long unixMs, long worker, long sequence) {
        /** {@return the time} */
        public Instant time() {
            return Instant.ofEpochMilli(unixMs);
        }
    }

    /**
     * The IDs from {@code low} up to but not including {@code high}.
     *
     * @param low the first ID
     * @param high the ID after the last
     */
    public record Bounds(long low, long high) {}
}
