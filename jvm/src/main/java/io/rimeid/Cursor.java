package io.rimeid;

/**
 * One thread's position in its block of a {@link Pool}. Other threads read only {@link #owner}, except that
 * {@link BlockingCalls} may run {@link #refill} while the owner is parked.
 */
final class Cursor {
    final Thread owner;

    // The padding on both sides keeps other threads' data out of the cache line that every call writes.
    long before0, before1, before2, before3, before4, before5, before6;
    long next, end, step, generation;
    long after0, after1, after2, after3, after4;

    /** The core's cursor: the four fields above, then two words by which it sizes blocks. */
    private final long[] words = new long[6];

    Cursor(Thread owner) {
        this.owner = owner;
    }

    long takeId() {
        long id = next;
        next = id + step;
        return id;
    }

    /** Copies IDs until the block is empty or {@code to} is reached, and returns the index after the last. */
    int takeIds(long[] ids, int from, int to) {
        long id = next;
        int endIndex = from + (int) Math.min(Long.divideUnsigned(end - id, step), to - from);
        for (int index = from; index < endIndex; index++, id += step) {
            ids[index] = id;
        }
        next = id;
        return endIndex;
    }

    /** Gets a new block from the core, and returns its first ID. */
    long refill(long pool, boolean mayWait) {
        // A logger that the native call invokes may refill this cursor reentrantly. Each refill works on a copy,
        // so that no block is installed twice.
        long[] copy = words.clone();
        long id = Native.refill(pool, copy, mayWait);
        if (id == Native.WOULD_BLOCK) {
            return id;
        }
        System.arraycopy(copy, 0, words, 0, words.length);
        end = copy[1];
        step = copy[2];
        generation = copy[3];
        next = copy[0];
        return id;
    }
}
