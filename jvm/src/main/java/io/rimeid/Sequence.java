package io.rimeid;

import static java.util.Objects.requireNonNull;

/**
 * Gives small, dense numbers from a counter in a store, which it fetches in segments ahead of need.
 *
 * <p>Numbers that were fetched and not used are skipped, so build a sequence once and keep it.
 *
 * <pre>{@code
 * Sequence orders = Sequence.builder("orders").store("jdbc:mysql://db/shop?user=app").start(1).build();
 * long number = orders.next();
 * }</pre>
 */
public final class Sequence extends IdGenerator {
    private final String name;

    Sequence(long handle, String storeKey, String name) {
        super(handle, storeKey);
        this.name = name;
    }

    /**
     * {@return a builder with no option set}
     *
     * @param name the counter's name, which on SQL is Leaf's {@code biz_tag}
     */
    public static Builder builder(String name) {
        return new Builder(requireNonNull(name, "name"));
    }

    /**
     * {@return the next number}
     *
     * @throws RimeIdException {@code StoreUnavailable} once an outage has outlasted the fetched numbers;
     *     {@code Exhausted} after {@code max}; {@code StoreWentBack} or {@code UnknownSequence} if the store lost
     *     the counter
     */
    @Override
    public long next() {
        return resolveId(Native.nextSequenceNumberIfReady(handle));
    }

    /** {@return the counter's name} */
    public String name() {
        return name;
    }

    /** The options of a {@link Sequence}. */
    public static final class Builder extends SequenceBuilder<Builder> {
        private final String name;

        private Builder(String name) {
            this.name = name;
        }

        /**
         * {@return the sequence} This queries the store, so it may wait up to {@code timeout}.
         *
         * @throws RimeIdException {@code InvalidOption}, {@code UnknownSequence}, {@code StoreUnavailable} or
         *     {@code StoreUnsafe}
         */
        public Sequence build() {
            String storeKey = getStoreKey("store");
            long handle = BlockingCalls.runCall(storeKey, () -> Native.createSequence(name, toPairs()));
            return new Sequence(handle, storeKey, name);
        }
    }
}
