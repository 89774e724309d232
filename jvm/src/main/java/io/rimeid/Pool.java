package io.rimeid;

import static java.lang.ref.Reference.reachabilityFence;
import static java.util.Objects.requireNonNull;

import java.lang.ref.WeakReference;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.time.Duration;
import java.util.Arrays;

/**
 * Gives each thread a block of IDs from a {@link Snowflake} or a {@link Sequence}, so that most calls take no lock
 * and stay in Java.
 *
 * <p>IDs increase within a thread but not across threads, and the time in a Snowflake ID may be up to
 * {@code maxAge} old. A thread's blocks start at one ID and grow with its demand, so short-lived threads skip
 * no IDs.
 *
 * <pre>{@code
 * Pool pool = Pool.of(Snowflake.builder().worker(7).build());
 * long id = pool.next();
 * }</pre>
 */
public final class Pool extends IdGenerator {
    private static final int SLOT_COUNT = 256;
    private static final Cursor VACANT = new Cursor(null);

    /**
     * The word in native memory that the core changes to invalidate every block. The field never changes. It is
     * volatile so that the compiler cannot hoist the word's load out of a caller's loop, which takes fewer checks
     * than a VarHandle would.
     */
    private volatile LongBuffer generation;

    /**
     * Weak, so that a server's threads do not retain an undeployed application's class loader. The garbage collector
     * may therefore discard the rest of the block of a thread that has no slot.
     */
    private final ThreadLocal<WeakReference<Cursor>> cursors = new ThreadLocal<>();

    /**
     * Cursors by thread ID, which are faster to look up than in a {@link ThreadLocal}. Races for a slot are harmless: a
     * thread uses only a cursor whose final {@code owner} is itself, and otherwise reads {@link #cursors}.
     */
    private final Cursor[] slots = new Cursor[SLOT_COUNT];

    /** An extra slot that needs no lookup, because a pool often has only one active thread. */
    private Cursor firstSlot = VACANT;

    private Pool(long handle, String storeKey) {
        super(handle, storeKey);
        generation = Native.getPoolGeneration(handle).order(ByteOrder.nativeOrder()).asLongBuffer();
        Arrays.fill(slots, VACANT);
    }

    /**
     * {@return a pool with the default options}
     *
     * @param source a Snowflake or a Sequence, which stays usable beside the pool
     * @throws RimeIdException {@code InvalidOption} if the source is itself a pool
     */
    public static Pool of(IdGenerator source) {
        return builder(source).build();
    }

    /**
     * {@return a builder for a pool}
     *
     * @param source a Snowflake or a Sequence, which stays usable beside the pool
     */
    public static Builder builder(IdGenerator source) {
        return new Builder(requireNonNull(source, "source"));
    }

    @Override
    public long next() {
        Cursor cursor = getCursor();
        return hasNext(cursor) ? cursor.takeId() : refillBlocking(cursor);
    }

    @Override
    long tryNextId() {
        Cursor cursor = getCursor();
        return hasNext(cursor) ? cursor.takeId() : refill(cursor, false);
    }

    // Batches come from the same blocks as single IDs, so that a thread's IDs increase however it takes them.
    @Override
    void fillRange(long[] ids, int from, int to) {
        Cursor cursor = getCursor();
        while (from < to) {
            if (hasNext(cursor)) {
                from = cursor.takeIds(ids, from, to);
            } else {
                ids[from++] = refillBlocking(cursor);
            }
        }
    }

    private boolean hasNext(Cursor cursor) {
        boolean isCurrent = cursor.generation == generation.get(0);
        reachabilityFence(this);
        return isCurrent && cursor.next != cursor.end;
    }

    private Cursor getCursor() {
        Thread thread = Thread.currentThread();
        Cursor cursor = firstSlot;
        if (cursor.owner == thread) {
            return cursor;
        }
        int slot = (int) thread.threadId() & (SLOT_COUNT - 1);
        cursor = slots[slot];
        return cursor.owner == thread ? cursor : findCursor(thread, slot);
    }

    private Cursor findCursor(Thread thread, int slot) {
        WeakReference<Cursor> reference = cursors.get();
        Cursor cursor = reference == null ? null : reference.get();
        if (cursor == null) {
            cursor = new Cursor(thread);
            cursors.set(new WeakReference<>(cursor));
        }
        if (isVacant(firstSlot)) {
            firstSlot = cursor;
        } else if (isVacant(slots[slot])) {
            slots[slot] = cursor;
        }
        return cursor;
    }

    private static boolean isVacant(Cursor cursor) {
        return cursor.owner == null || cursor.owner.getState() == Thread.State.TERMINATED;
    }

    private long refillBlocking(Cursor cursor) {
        return BlockingCalls.getId(storeKey, mayWait -> refill(cursor, mayWait));
    }

    private long refill(Cursor cursor, boolean mayWait) {
        try {
            return cursor.refill(handle, mayWait);
        } finally {
            reachabilityFence(this);
        }
    }

    /** The options of a {@link Pool}. */
    public static final class Builder extends OptionsBuilder<Builder> {
        private final IdGenerator source;

        private Builder(IdGenerator source) {
            this.source = source;
        }

        /**
         * Sets the maximum age of the timestamp in a pooled ID.
         *
         * @param maxAge the age
         * @return this builder
         */
        public Builder maxAge(Duration maxAge) {
            return option("max_age", maxAge);
        }

        /**
         * Sets the maximum age of the timestamp in a pooled ID.
         *
         * @param maxAge text such as {@code 500ms}
         * @return this builder
         */
        public Builder maxAge(String maxAge) {
            return option("max_age", maxAge);
        }

        /**
         * {@return the pool}
         *
         * @throws RimeIdException {@code InvalidOption} if an option is invalid or the source is itself a pool
         */
        public Pool build() {
            try {
                return new Pool(Native.createPool(source.handle, toPairs()), source.storeKey);
            } finally {
                reachabilityFence(source);
            }
        }
    }
}
