package io.rimeid;

import java.time.Duration;

/**
 * The options that sequences and order numbers share. {@code store} is required.
 *
 * @param <B> the builder's own type
 */
public abstract class CounterBuilder<B extends CounterBuilder<B>> extends OptionsBuilder<B> {
    CounterBuilder() {}

    /**
     * Sets the store that holds the counter.
     *
     * @param store a store URL or a JDBC URL
     * @return this builder
     */
    public final B store(String store) {
        return option("store", store);
    }

    /**
     * Sets the maximum wait for a store.
     *
     * @param timeout the duration
     * @return this builder
     */
    public final B timeout(Duration timeout) {
        return option("timeout", timeout);
    }

    /**
     * Sets the maximum wait for a store.
     *
     * @param timeout text such as {@code 5s}
     * @return this builder
     */
    public final B timeout(String timeout) {
        return option("timeout", timeout);
    }

    /**
     * Sets how many numbers are taken from the store at a time; a sequence takes more as demand grows.
     *
     * @param step the count
     * @return this builder
     */
    public final B step(long step) {
        return option("step", step);
    }

    /**
     * Limits the numbers to those that leave {@code offset} when divided by this, so that independent stores can
     * share a series.
     *
     * @param stride the divisor
     * @return this builder
     */
    public final B stride(long stride) {
        return option("stride", stride);
    }

    /**
     * Sets the remainder that goes with {@code stride}.
     *
     * @param offset the remainder
     * @return this builder
     */
    public final B offset(long offset) {
        return option("offset", offset);
    }
}
