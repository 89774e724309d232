package io.rimeid;

import static java.lang.ref.Reference.reachabilityFence;
import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/**
 * The sequences of one store, looked up by tag as in Leaf's {@code getId(tag)}. Each is opened at its first use and
 * then kept.
 *
 * <pre>{@code
 * Sequences sequences = Sequences.builder().store("jdbc:mysql://db/leaf?user=app").build();
 * long number = sequences.next("orders");
 * }</pre>
 */
public final class Sequences {
    private final long handle;
    private final String storeKey;
    private final Map<String, Sequence> opened = new ConcurrentHashMap<>();

    /** Also the lock for adding to {@link #opened}, so that each listener is notified once per sequence. */
    private final List<Consumer<Sequence>> listeners = new ArrayList<>();

    private Sequences(long handle, String storeKey) {
        this.handle = handle;
        this.storeKey = storeKey;
        Native.registerCleaner(this, handle);
    }

    /** {@return a builder with no option set} */
    public static Builder builder() {
        return new Builder();
    }

    /**
     * {@return the next number of a sequence}
     *
     * @param tag the sequence's name
     * @throws RimeIdException as {@link #get} and {@link Sequence#next()} do
     */
    public long next(String tag) {
        return get(tag).next();
    }

    /**
     * {@return a sequence, which is the same object each time}
     *
     * @param tag the sequence's name
     * @throws RimeIdException as {@link Sequence.Builder#build()} does
     */
    public Sequence get(String tag) {
        Sequence sequence = opened.get(requireNonNull(tag, "tag"));
        return sequence != null ? sequence : openSequence(tag);
    }

    private Sequence openSequence(String tag) {
        // Query the store before locking, so that a slow tag does not block another.
        long sequenceHandle = BlockingCalls.runCall(storeKey, () -> Native.openSequence(handle, tag));
        Sequence sequence = new Sequence(sequenceHandle, storeKey, tag);
        reachabilityFence(this);
        List<Consumer<Sequence>> listenersToNotify;
        synchronized (listeners) {
            Sequence existing = opened.putIfAbsent(tag, sequence);
            if (existing != null) {
                return existing;
            }
            listenersToNotify = List.copyOf(listeners);
        }
        listenersToNotify.forEach(listener -> listener.accept(sequence));
        return sequence;
    }

    /** {@return a live view of the sequences opened so far, by tag} */
    public Map<String, Sequence> opened() {
        return Collections.unmodifiableMap(opened);
    }

    /**
     * Notifies a listener of each sequence that is open, and of each later one as it opens, for example to register
     * metrics.
     *
     * @param listener called once for each sequence, on this thread or on the one that opens it
     */
    public void onOpen(Consumer<Sequence> listener) {
        List<Sequence> open;
        synchronized (listeners) {
            listeners.add(requireNonNull(listener, "listener"));
            open = List.copyOf(opened.values());
        }
        open.forEach(listener);
    }

    /** The options that every sequence of a {@link Sequences} gets. */
    public static final class Builder extends SequenceBuilder<Builder> {
        private Builder() {}

        /**
         * {@return the sequences}
         *
         * @throws RimeIdException {@code InvalidOption} if an option is invalid
         */
        public Sequences build() {
            return new Sequences(Native.createSequences(toPairs()), getStoreKey("store"));
        }
    }
}
