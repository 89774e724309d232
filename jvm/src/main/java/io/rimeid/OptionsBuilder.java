package io.rimeid;

import static java.util.Objects.requireNonNull;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * The base class of all builders. Values are validated when building. An option that is null or unset comes from its
 * {@code RIMEID_*} environment variable, if the option has one, and otherwise has its default.
 *
 * @param <B> the builder's own type
 */
public abstract class OptionsBuilder<B extends OptionsBuilder<B>> {
    private final Map<String, String> options = new LinkedHashMap<>();

    OptionsBuilder() {}

    /**
     * Sets an option by its name, as read from a configuration file.
     *
     * @param name the name, such as {@code max_rollback}, {@code maxRollback} or {@code max-rollback}
     * @param value text, a number, a path or a {@link Duration}
     * @return this builder
     */
    @SuppressWarnings("unchecked") // Every subclass passes itself as B.
    public final B option(String name, Object value) {
        // Removing first keeps the order of the calls, so the last one wins under any spelling of the name.
        options.remove(requireNonNull(name, "name"));
        if (value != null) {
            options.put(name, value instanceof Duration duration ? formatDuration(duration) : value.toString());
        }
        return (B) this;
    }

    /** Returns alternating names and values. */
    final String[] toPairs() {
        String[] pairs = new String[2 * options.size()];
        int index = 0;
        for (Map.Entry<String, String> option : options.entrySet()) {
            pairs[index++] = option.getKey();
            pairs[index++] = option.getValue();
        }
        return pairs;
    }

    /** Returns the store URL in the option {@code name}, or that name if the URL comes from the environment. */
    final String getStoreKey(String name) {
        return options.getOrDefault(name, name);
    }

    private static String formatDuration(Duration duration) {
        BigDecimal nanos = BigDecimal.valueOf(duration.getSeconds()).movePointRight(9);
        return duration.getNano() == 0
                ? duration.getSeconds() + "s"
                : nanos.add(BigDecimal.valueOf(duration.getNano())).toPlainString() + "ns";
    }
}
