package io.rimeid;

import static java.lang.ref.Reference.reachabilityFence;

import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.function.LongSupplier;

/**
 * A source of {@code long} IDs that never repeat.
 *
 * <p>A call waits at most {@code timeout} for a store, plus the time that its IDs need at the layout's rate. An
 * interrupt does not end the wait. A virtual thread releases its carrier while it waits.
 */
public abstract sealed class IdGenerator implements LongSupplier permits Snowflake, Sequence, Pool {
    final long handle;

    /** Identifies the store to {@link BlockingCalls}. */
    final String storeKey;

    IdGenerator(long handle, String storeKey) {
        this.handle = handle;
        this.storeKey = storeKey;
        Native.registerCleaner(this, handle);
    }

    /**
     * {@return the next ID}
     *
     * @throws RimeIdException if uniqueness cannot be guaranteed
     */
    public abstract long next();

    /**
     * {@return the next ID, or nothing if that would need a wait} It suits an event loop: any store work that is
     * needed has been started, so a later call succeeds.
     *
     * @throws RimeIdException as {@link #next()} does
     */
    public final OptionalLong tryNext() {
        long id = tryNextId();
        return id == Native.WOULD_BLOCK ? OptionalLong.empty() : OptionalLong.of(id);
    }

    /**
     * {@return the next IDs}
     *
     * @param count how many, from 0 to 100,000,000
     * @throws RimeIdException {@code InvalidOption} for any other count, or as {@link #next()} does
     */
    public final long[] nextMany(long count) {
        long[] ids = new long[Native.checkBatch(count)];
        fill(ids);
        return ids;
    }

    /**
     * Fills an array with the next IDs.
     *
     * @param ids the array
     * @throws RimeIdException as {@link #next()} does; the array may then be partly filled
     */
    public final void fill(long[] ids) {
        fillRange(ids, 0, ids.length);
    }

    /**
     * Fills part of an array with the next IDs.
     *
     * @param ids the array
     * @param from the first index to fill
     * @param to the index after the last
     * @throws IndexOutOfBoundsException if the range is not within the array
     * @throws RimeIdException as {@link #next()} does; the range may then be partly filled
     */
    public final void fill(long[] ids, int from, int to) {
        fillRange(ids, Objects.checkFromToIndex(from, to, ids.length), to);
    }

    /**
     * {@return statistics for health checks and metrics} The keys, such as {@code healthy} and {@code last_error},
     * are the same in every language. Each value is a {@link Long}, a {@link Boolean}, a {@link String} or null.
     */
    public final Map<String, Object> stats() {
        try {
            return Native.getStats(handle);
        } finally {
            reachabilityFence(this);
        }
    }

    /** {@return the next ID, as {@link #next()} does} */
    @Override
    public final long getAsLong() {
        return next();
    }

    long tryNextId() {
        return nextId(false);
    }

    /** Returns {@code readyId}, the result of a fast path, or takes the slow path if that is negative. */
    final long resolveId(long readyId) {
        reachabilityFence(this);
        return readyId >= 0 ? readyId : BlockingCalls.getId(storeKey, this::nextId);
    }

    private long nextId(boolean mayWait) {
        try {
            return Native.nextId(handle, mayWait);
        } finally {
            reachabilityFence(this);
        }
    }

    void fillRange(long[] ids, int from, int to) {
        try {
            int index = Native.fill(handle, ids, from, to, !Thread.currentThread().isVirtual());
            if (index < to) {
                BlockingCalls.runCall(storeKey, () -> Native.fill(handle, ids, index, to, true));
            }
        } finally {
            reachabilityFence(this);
        }
    }
}
