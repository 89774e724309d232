package io.rimeid;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;

import java.util.Map;
import java.util.UUID;

/**
 * The default generator, and the stateless functions: text forms, UUIDs and ObjectIds.
 *
 * <pre>{@code
 * RimeId.configure(Snowflake.builder().worker(7));   // or RIMEID_WORKER=7
 * long id = RimeId.nextId();
 * }</pre>
 */
public final class RimeId {
    private static final String STORE_KEY = "default";

    private RimeId() {}

    /**
     * {@return the next ID of the default generator} Its options are those given to {@link #configure}, then the
     * {@code RIMEID_*} environment variables.
     *
     * @throws RimeIdException {@code WorkerRequired} if it has neither a worker nor a coordinator, or as
     *     {@link Snowflake#next()} does
     */
    public static long nextId() {
        long id = Native.nextDefaultIdIfReady();
        return id >= 0 ? id : nextIdBlocking();
    }

    private static long nextIdBlocking() {
        // A platform thread skips the method reference, whose linkage would add milliseconds to the first ID.
        return Thread.currentThread().isVirtual()
                ? BlockingCalls.getId(STORE_KEY, Native::nextDefaultId)
                : Native.nextDefaultId(true);
    }

    /**
     * Sets the default generator's options, in place of any set before. It connects at its first use.
     *
     * @param options the options
     * @throws RimeIdException {@code InvalidOption} if one is unknown or has a bad value
     */
    public static void configure(Snowflake.Builder options) {
        Native.configure(options.toPairs());
    }

    /**
     * {@return the generator that {@link #nextId()} uses at present}
     *
     * @throws RimeIdException as {@link Snowflake.Builder#build()} does
     */
    public static Snowflake defaultGenerator() {
        return new Snowflake(BlockingCalls.runCall(STORE_KEY, Native::getDefaultGenerator), STORE_KEY);
    }

    /**
     * {@return the default generator's statistics, in the format of {@link IdGenerator#stats()}} This never waits or
     * throws: if the generator cannot start, {@code healthy} is false and {@code last_error} has the cause.
     */
    public static Map<String, Object> getStats() {
        return Native.getStats(Native.DEFAULT_GENERATOR);
    }

    /**
     * Prepares the process for a snapshot, such as a CRaC checkpoint, so that its copies share no ID. This releases
     * the default generator's lease, and discards the numbers buffered in every sequence, pool and order-number
     * generator. Call {@link Snowflake#release()} on other Snowflakes too. All generators stay usable.
     *
     * @throws RimeIdException as {@link Snowflake#release()} does; the buffers are discarded even then
     */
    public static void prepareCheckpoint() {
        BlockingCalls.runCall(STORE_KEY, () -> {
            Native.prepareCheckpoint();
            return null;
        });
    }

    /**
     * Reads an ID from decimal text, which may have spaces or quotes around it.
     *
     * @param text the decimal digits
     * @return the ID
     * @throws RimeIdException {@code InvalidId} if the text is no ID, has lost digits ({@code 1.5418E+18}) or is
     *     above {@link Long#MAX_VALUE}
     */
    public static long parseId(String text) {
        return Native.parseId(requireNonNull(text, "text"));
    }

    /**
     * {@return an ID as 13 Crockford base-32 characters, which sort as the IDs do} This is TSID's text form.
     *
     * @param id the ID
     * @throws RimeIdException {@code InvalidId} if it is negative
     */
    public static String toText(long id) {
        byte[] text = new byte[13];
        Native.toText(id, text);
        return new String(text, ISO_8859_1);
    }

    /**
     * {@return the ID that {@link #toText} wrote}
     *
     * @param text 13 characters, in either case
     * @throws RimeIdException {@code InvalidId} if the text is no ID, or is above {@link Long#MAX_VALUE}
     */
    public static long fromText(String text) {
        return Native.fromText(requireNonNull(text, "text"));
    }

    /** {@return a random UUID, from a cryptographic generator} */
    public static UUID uuid4() {
        return generateUuid(false);
    }

    /** {@return a time-ordered UUID, greater than every earlier one even if the clock went back} */
    public static UUID uuid7() {
        return generateUuid(true);
    }

    private static UUID generateUuid(boolean isVersion7) {
        long[] halves = new long[2];
        Native.generateUuid(isVersion7, halves);
        return new UUID(halves[0], halves[1]);
    }

    /** {@return a MongoDB ObjectId as 24 hexadecimal characters, which {@code org.bson.types.ObjectId} reads} */
    public static String objectId() {
        byte[] text = new byte[24];
        Native.generateObjectId(text);
        return new String(text, ISO_8859_1);
    }
}
