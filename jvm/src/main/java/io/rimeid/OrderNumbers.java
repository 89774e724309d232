package io.rimeid;

import static java.lang.ref.Reference.reachabilityFence;
import static java.util.Objects.requireNonNull;

import java.time.ZoneId;
import java.util.Map;

/**
 * Gives readable numbers such as {@code SO20270102000001}: a prefix, a date and a counter that restarts with each
 * period.
 *
 * <pre>{@code
 * OrderNumbers orders = OrderNumbers.builder("orders").store(url).prefix("SO").zone("Asia/Shanghai").build();
 * String number = orders.next();
 * }</pre>
 */
public final class OrderNumbers {
    private final long handle;
    private final String storeKey;
    private final String name;

    private OrderNumbers(long handle, String storeKey, String name) {
        this.handle = handle;
        this.storeKey = storeKey;
        this.name = name;
        Native.registerCleaner(this, handle);
    }

    /**
     * {@return a builder with no option set}
     *
     * @param name the counter's name
     */
    public static Builder builder(String name) {
        return new Builder(requireNonNull(name, "name"));
    }

    /**
     * {@return the next number}
     *
     * @throws RimeIdException {@code Exhausted} if the period is full; {@code ClockSkew}; {@code StoreUnavailable}
     */
    public String next() {
        String number = Native.nextOrderNumber(handle, !Thread.currentThread().isVirtual());
        if (number == null) {
            number = BlockingCalls.runCall(storeKey, () -> Native.nextOrderNumber(handle, true));
        }
        reachabilityFence(this);
        return number;
    }

    /** {@return the counter's name} */
    public String name() {
        return name;
    }

    /** {@return the statistics, in the format of {@link IdGenerator#stats()}} */
    public Map<String, Object> stats() {
        Map<String, Object> stats = Native.getStats(handle);
        reachabilityFence(this);
        return stats;
    }

    /** The options of an {@link OrderNumbers}. The first use of a name fixes its zone, pattern and digits. */
    public static final class Builder extends CounterBuilder<Builder> {
        private final String name;

        private Builder(String name) {
            this.name = name;
        }

        /**
         * Sets the text before the date.
         *
         * @param prefix the text
         * @return this builder
         */
        public Builder prefix(String prefix) {
            return option("prefix", prefix);
        }

        /**
         * Sets the date pattern. The counter restarts with its finest field.
         *
         * @param pattern text such as {@code %Y%m%d}
         * @return this builder
         */
        public Builder pattern(String pattern) {
            return option("pattern", pattern);
        }

        /**
         * Sets the width of the counter, which is padded with zeros.
         *
         * @param digits the number of digits
         * @return this builder
         */
        public Builder digits(int digits) {
            return option("digits", digits);
        }

        /**
         * Sets the time zone of the date.
         *
         * @param zone a name such as {@code Asia/Shanghai}
         * @return this builder
         */
        public Builder zone(String zone) {
            return option("zone", zone);
        }

        /**
         * Sets the time zone of the date.
         *
         * @param zone the zone
         * @return this builder
         */
        public Builder zone(ZoneId zone) {
            // Names such as GMT+08:00 are Java's own, and stand for an offset.
            return option("zone", zone != null && zone.getId().contains(":") ? zone.normalized() : zone);
        }

        /**
         * {@return the generator} This queries the store, so it may wait up to {@code timeout}.
         *
         * @throws RimeIdException {@code InvalidOption}, {@code LayoutMismatch}, {@code StoreUnavailable} or
         *     {@code StoreUnsafe}
         */
        public OrderNumbers build() {
            String storeKey = getStoreKey("store");
            long handle = BlockingCalls.runCall(storeKey, () -> Native.createOrderNumbers(name, toPairs()));
            return new OrderNumbers(handle, storeKey, name);
        }
    }
}
