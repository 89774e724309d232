package io.rimeid;

import static java.lang.ref.Reference.reachabilityFence;

import java.nio.file.Path;
import java.time.Duration;

/**
 * Gives IDs made of a time, a worker and a sequence number.
 *
 * <p>The IDs of one worker increase strictly across all threads, objects, class loaders and processes of a host, in
 * any language. A Snowflake is cheap to build and needs no closing.
 *
 * <pre>{@code
 * Snowflake ids = Snowflake.builder().coordinator("zk://zk1:2181,zk2:2181/ids").build();
 * long id = ids.next();
 * }</pre>
 */
public final class Snowflake extends IdGenerator {
    Snowflake(long handle, String storeKey) {
        super(handle, storeKey);
    }

    /** {@return a builder with no option set} */
    public static Builder builder() {
        return new Builder();
    }

    /**
     * {@return the next ID}
     *
     * @throws RimeIdException {@code ClockMovedBack} after a step back larger than {@code maxRollback};
     *     {@code StoreUnavailable} once an outage has outlasted the lease; {@code Exhausted} after the layout's end;
     *     or as {@link Builder#build()} does, if a worker has to be leased again
     */
    @Override
    public long next() {
        return resolveId(Native.nextSnowflakeIdIfReady(handle));
    }

    /** {@return the layout of this generator's IDs} */
    public Layout layout() {
        long layout = Native.getLayout(handle);
        reachabilityFence(this);
        return new Layout(layout);
    }

    /**
     * Releases the host's lease before it expires. The next call on this host acquires a new one.
     *
     * @throws RimeIdException {@code StoreUnavailable} if the coordinator cannot be reached
     */
    public void release() {
        BlockingCalls.runCall(storeKey, () -> {
            Native.release(handle);
            return null;
        });
        reachabilityFence(this);
    }

    /** The options of a {@link Snowflake}. Either {@code worker} or {@code coordinator} is required. */
    public static final class Builder extends OptionsBuilder<Builder> {
        private Builder() {}

        /**
         * Sets this host's worker ID. With a coordinator too, exactly that worker is leased.
         *
         * @param worker an ID that no other host has
         * @return this builder
         */
        public Builder worker(long worker) {
            return option("worker", worker);
        }

        /**
         * Sets the datacenter, as in Twitter's and Hutool's generators. {@code worker} is then 0 to 31, and the ID's
         * worker field is {@code datacenter * 32 + worker}. With a coordinator, only that datacenter's workers are
         * leased.
         *
         * @param datacenter the datacenter's ID
         * @return this builder
         */
        public Builder datacenter(long datacenter) {
            return option("datacenter", datacenter);
        }

        /**
         * Sets the store to lease a worker from.
         *
         * @param coordinator a store URL
         * @return this builder
         */
        public Builder coordinator(String coordinator) {
            return option("coordinator", coordinator);
        }

        /**
         * Limits the workers that leasing may choose.
         *
         * @param workerRange text such as {@code 512-1000}
         * @return this builder
         */
        public Builder workerRange(String workerRange) {
            return option("worker_range", workerRange);
        }

        /**
         * Sets how many adjacent workers to use, which multiplies the layout's rate.
         *
         * @param width the number of workers
         * @return this builder
         */
        public Builder width(int width) {
            return option("width", width);
        }

        /**
         * Sets the layout.
         *
         * @param layout a preset or a description, as for {@link Layout#of}
         * @return this builder
         */
        public Builder layout(String layout) {
            return option("layout", layout);
        }

        /**
         * Sets the layout.
         *
         * @param layout the layout
         * @return this builder
         */
        public Builder layout(Layout layout) {
            return option("layout", layout);
        }

        /**
         * Guards a migration: building fails if new IDs would not be greater than an existing one.
         *
         * @param above the highest existing ID
         * @return this builder
         */
        public Builder above(long above) {
            return option("above", above);
        }

        /**
         * Sets the namespace, within which IDs are unique.
         *
         * @param namespace its name
         * @return this builder
         */
        public Builder namespace(String namespace) {
            return option("namespace", namespace);
        }

        /**
         * Sets the largest clock rollback to tolerate. Zero tolerates none.
         *
         * @param maxRollback the duration
         * @return this builder
         */
        public Builder maxRollback(Duration maxRollback) {
            return option("max_rollback", maxRollback);
        }

        /**
         * Sets the largest clock rollback to tolerate. Zero tolerates none.
         *
         * @param maxRollback text such as {@code 10s}
         * @return this builder
         */
        public Builder maxRollback(String maxRollback) {
            return option("max_rollback", maxRollback);
        }

        /**
         * Sets the lease duration. Calls succeed during a coordinator outage of up to 90% of it.
         *
         * @param lease the duration
         * @return this builder
         */
        public Builder lease(Duration lease) {
            return option("lease", lease);
        }

        /**
         * Sets the lease duration. Calls succeed during a coordinator outage of up to 90% of it.
         *
         * @param lease text such as {@code 5m}
         * @return this builder
         */
        public Builder lease(String lease) {
            return option("lease", lease);
        }

        /**
         * Sets the maximum wait for a store.
         *
         * @param timeout the duration
         * @return this builder
         */
        public Builder timeout(Duration timeout) {
            return option("timeout", timeout);
        }

        /**
         * Sets the maximum wait for a store.
         *
         * @param timeout text such as {@code 5s}
         * @return this builder
         */
        public Builder timeout(String timeout) {
            return option("timeout", timeout);
        }

        /**
         * Sets what a call does when the clock or the store would make it fail.
         *
         * @param fallback {@code none} or {@code random}
         * @return this builder
         */
        public Builder fallback(String fallback) {
            return option("fallback", fallback);
        }

        /**
         * Sets the directory for state that must survive a reboot.
         *
         * @param stateDir the directory
         * @return this builder
         */
        public Builder stateDir(Path stateDir) {
            return option("state_dir", stateDir);
        }

        /**
         * Sets the directory for state that must survive a reboot.
         *
         * @param stateDir the directory
         * @return this builder
         */
        public Builder stateDir(String stateDir) {
            return option("state_dir", stateDir);
        }

        /**
         * Sets the directory for state that a host's processes share.
         *
         * @param runtimeDir the directory
         * @return this builder
         */
        public Builder runtimeDir(Path runtimeDir) {
            return option("runtime_dir", runtimeDir);
        }

        /**
         * Sets the directory for state that a host's processes share.
         *
         * @param runtimeDir the directory
         * @return this builder
         */
        public Builder runtimeDir(String runtimeDir) {
            return option("runtime_dir", runtimeDir);
        }

        /**
         * {@return the generator} This acquires the worker, so it may wait up to {@code timeout}.
         *
         * @throws RimeIdException {@code InvalidOption} or {@code WorkerRequired} for invalid options;
         *     {@code WorkerInUse}, {@code NoFreeWorker}, {@code LayoutMismatch}, {@code ClockSkew} or
         *     {@code StoreUnavailable} if no worker can be acquired
         */
        public Snowflake build() {
            String storeKey = getStoreKey("coordinator");
            return new Snowflake(BlockingCalls.runCall(storeKey, () -> Native.createSnowflake(toPairs())), storeKey);
        }
    }
}
