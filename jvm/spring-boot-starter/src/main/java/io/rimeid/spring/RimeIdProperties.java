package io.rimeid.spring;

import io.rimeid.CounterBuilder;
import io.rimeid.ErrorKind;
import io.rimeid.OptionsBuilder;
import io.rimeid.OrderNumbers;
import io.rimeid.RimeIdException;
import io.rimeid.Sequence;
import io.rimeid.SequenceBuilder;
import io.rimeid.Sequences;
import io.rimeid.Snowflake;
import java.util.List;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.StringUtils;

/**
 * The {@code rimeid.*} properties. They are text, which rimeid checks as it does in every language. An empty one is
 * unset, and a misspelled one stops the application.
 *
 * @param worker This host's worker ID. With a coordinator too, exactly that worker is leased.
 * @param datacenter Datacenter ID. With it, worker is 0 to 31 and the worker field is datacenter * 32 + worker.
 * @param coordinator Store URL to lease a worker from.
 * @param workerRange Workers that leasing may choose, such as 512-1000.
 * @param width How many adjacent workers to use.
 * @param layout A preset such as mybatis-plus, or a description of the fields.
 * @param above An existing ID. The application does not start if new IDs would not be greater.
 * @param namespace Name within which Snowflake IDs are unique.
 * @param maxRollback Largest clock rollback to tolerate, such as 10s.
 * @param lease Lease duration, such as 5m.
 * @param timeout Maximum wait for a store, such as 5s.
 * @param fallback What a call does when the clock or the store would make it fail: none or random.
 * @param stateDir Directory for state that must survive a reboot.
 * @param runtimeDir Directory for state that a host's processes share.
 * @param store Store URL or JDBC URL for sequences and order numbers.
 * @param username User name for the SQL URLs among store and coordinator.
 * @param password Password for the SQL URLs among store and coordinator.
 * @param sequence Options of every sequence.
 */
@ConfigurationProperties(prefix = "rimeid", ignoreUnknownFields = false)
public record RimeIdProperties(
        String worker,
        String datacenter,
        String coordinator,
        String workerRange,
        String width,
        String layout,
        String above,
        String namespace,
        String maxRollback,
        String lease,
        String timeout,
        String fallback,
        String stateDir,
        String runtimeDir,
        String store,
        String username,
        String password,
        @DefaultValue SequenceProperties sequence) {

    /**
     * The {@code rimeid.sequence.*} properties.
     *
     * @param tags Sequences to open at start-up, so that a missing one stops the application.
     * @param start First number of a sequence that is missing. Without it, a missing one is an error.
     * @param step How many numbers to fetch at a time, at first.
     * @param maxStep Maximum count of numbers to fetch at a time.
     * @param max Largest number.
     * @param stride Divisor for sharing a series among independent stores.
     * @param offset Remainder that goes with stride.
     */
    public record SequenceProperties(
            @DefaultValue List<String> tags,
            String start,
            String step,
            String maxStep,
            String max,
            String stride,
            String offset) {}

    /** {@return a builder with these properties set, for a generator of the application's own} */
    public Snowflake.Builder snowflakeBuilder() {
        Snowflake.Builder builder = Snowflake.builder();
        setOption(builder, "worker", worker);
        setOption(builder, "datacenter", datacenter);
        setOption(builder, "coordinator", createLogin().addTo(coordinator));
        setOption(builder, "worker_range", workerRange);
        setOption(builder, "width", width);
        setOption(builder, "layout", layout);
        setOption(builder, "above", above);
        setOption(builder, "namespace", namespace);
        setOption(builder, "max_rollback", maxRollback);
        setOption(builder, "lease", lease);
        setOption(builder, "timeout", timeout);
        setOption(builder, "fallback", fallback);
        setOption(builder, "state_dir", stateDir);
        setOption(builder, "runtime_dir", runtimeDir);
        return builder;
    }

    /**
     * {@return a builder with these properties set, for a sequence with options of its own}
     *
     * @param name the counter's name
     */
    public Sequence.Builder sequenceBuilder(String name) {
        return applySequenceOptions(Sequence.builder(name));
    }

    /**
     * {@return a builder with the store, its login and the timeout set}
     *
     * @param name the counter's name
     */
    public OrderNumbers.Builder orderNumbersBuilder(String name) {
        return applyStoreOptions(OrderNumbers.builder(name));
    }

    Sequences.Builder sequencesBuilder() {
        return applySequenceOptions(Sequences.builder());
    }

    void validate() {
        rejectEmbeddedDatabase("coordinator", coordinator);
        rejectEmbeddedDatabase("store", store);
        createLogin().requireSqlUrl(store, coordinator);
    }

    private static void rejectEmbeddedDatabase(String name, String url) {
        if (url != null && url.matches("(?is)\\s*jdbc:(h2|hsqldb|derby|sqlite):.*")) {
            throw new RimeIdException(ErrorKind.InvalidOption, false, "rimeid." + name + " is a URL of "
                    + url.split(":")[1] + ", but the SQL stores are MySQL, MariaDB and PostgreSQL; in tests, set "
                    + "rimeid.worker=1 and a file:// URL in rimeid.store, and leave rimeid.coordinator, "
                    + "rimeid.username and rimeid.password empty");
        }
    }

    private SqlLogin createLogin() {
        return new SqlLogin(username, password);
    }

    private <B extends SequenceBuilder<B>> B applySequenceOptions(B builder) {
        setOption(builder, "start", sequence.start);
        setOption(builder, "step", sequence.step);
        setOption(builder, "max_step", sequence.maxStep);
        setOption(builder, "max", sequence.max);
        setOption(builder, "stride", sequence.stride);
        setOption(builder, "offset", sequence.offset);
        return applyStoreOptions(builder);
    }

    private <B extends CounterBuilder<B>> B applyStoreOptions(B builder) {
        setOption(builder, "store", createLogin().addTo(store));
        setOption(builder, "timeout", timeout);
        return builder;
    }

    private static void setOption(OptionsBuilder<?> builder, String name, String value) {
        builder.option(name, StringUtils.hasText(value) ? value : null);
    }

    /** {@return text without the values, since URLs hold passwords too} */
    @Override
    public String toString() {
        return "RimeIdProperties";
    }
}
