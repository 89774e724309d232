package io.rimeid;

import java.lang.System.Logger.Level;
import java.lang.ref.Cleaner;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * The methods of the native library, and those that it calls back.
 *
 * <p>A handle is freed when its owner becomes unreachable, which can happen while one of the owner's methods is
 * still running. So every call that passes a handle is followed by a reachability fence on the owner.
 *
 * <p>The {@code IfReady} methods are the fast paths: they never wait, throw or log, and return {@link #WOULD_BLOCK}
 * instead. A virtual thread makes every call that can wait through {@link BlockingCalls}.
 */
final class Native {
    /** Returned instead of an ID by a non-blocking call that would have to wait. */
    static final long WOULD_BLOCK = Long.MIN_VALUE;

    /** The handle for which {@link #getStats} describes the default generator. */
    static final long DEFAULT_GENERATOR = 0;

    static {
        NativeLibrary.load();
    }

    private Native() {}

    /** Frees the handle once its owner is unreachable. */
    static void registerCleaner(Object owner, long handle) {
        Free.CLEANER.register(owner, new Free(handle));
    }

    private record Free(long handle) implements Runnable {
        // Initialized lazily, so that a program that uses only the default generator starts no thread.
        static final Cleaner CLEANER = Cleaner.create();

        @Override
        public void run() {
            free(handle);
        }
    }

    static Map<String, Object> getStats(long handle) {
        Map<String, Object> stats = new LinkedHashMap<>();
        writeStats(handle, stats);
        return Collections.unmodifiableMap(stats);
    }

    /** Called by the library, on the thread that called it. */
    private static void logWarning(int severity, String message) {
        // The values of the Rust crate `log`.
        Level level = switch (severity) {
            case 1 -> Level.ERROR;
            case 2 -> Level.WARNING;
            default -> Level.INFO;
        };
        BlockingCalls.logOnCaller(() -> System.getLogger("io.rimeid").log(level, message));
    }

    /** Called by the library, which throws the result. */
    private static Throwable createException(String kind, boolean retryable, String message) {
        return new RimeIdException(ErrorKind.valueOf(kind), retryable, message);
    }

    static native long nextDefaultIdIfReady();

    static native long nextDefaultId(boolean mayWait);

    static native void configure(String[] options);

    static native long getDefaultGenerator();

    static native void prepareCheckpoint();

    static native long createSnowflake(String[] options);

    static native long nextSnowflakeIdIfReady(long snowflake);

    static native long getLayout(long snowflake);

    static native void release(long snowflake);

    static native long nextId(long generator, boolean mayWait);

    static native int checkBatch(long count);

    /** Returns the index after the last ID written, which is {@code to} if {@code mayWait} is true. */
    static native int fill(long generator, long[] ids, int from, int to, boolean mayWait);

    static native long createPool(long source, String[] options);

    static native ByteBuffer getPoolGeneration(long pool);

    static native long refill(long pool, long[] cursor, boolean mayWait);

    static native long createSequence(String name, String[] options);

    static native long nextSequenceNumberIfReady(long sequence);

    static native long createSequences(String[] options);

    static native long openSequence(long sequences, String tag);

    static native long createOrderNumbers(String name, String[] options);

    /** Returns null if the call would have to wait and {@code mayWait} is false. */
    static native String nextOrderNumber(long orderNumbers, boolean mayWait);

    private static native void writeStats(long handle, Map<String, Object> out);

    private static native void free(long handle);

    static native long parseLayout(String text);

    static native String describeLayout(long layout, long[] out);

    static native void decode(long layout, long id, long[] out);

    static native void decodeText(long layout, String id, long[] out);

    static native long compose(long layout, long unixMs, long worker, long sequence);

    static native void getBounds(long layout, long startMs, long endMs, long[] out);

    static native long parseId(String text);

    static native void toText(long id, byte[] out);

    static native long fromText(String text);

    static native void generateUuid(boolean isVersion7, long[] out);

    static native void generateObjectId(byte[] out);
}
