package io.rimeid.spring;

import io.rimeid.RimeId;
import io.rimeid.RimeIdException;
import io.rimeid.Snowflake;
import java.lang.System.Logger.Level;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.SmartLifecycle;

/**
 * Releases leases and discards buffered numbers when the context stops, as it does for a checkpoint. Starting needs no
 * work, because each generator leases or fetches again at its next call.
 */
final class CheckpointLifecycle implements SmartLifecycle {
    private final ConfigurableApplicationContext context;
    private final Generators generators;
    private volatile boolean running;

    CheckpointLifecycle(ConfigurableApplicationContext context, Generators generators) {
        this.context = context;
        this.generators = generators;
    }

    @Override
    public void start() {
        running = true;
    }

    @Override
    public void stop() {
        running = false;
        // On close, the Snowflake bean's destroy method releases the lease, after the beans that use it are destroyed.
        if (!context.isClosed()) {
            prepareCheckpoint();
        }
    }

    @Override
    public boolean isRunning() {
        return running;
    }

    /** The lowest phase stops last, after every component that may take an ID. */
    @Override
    public int getPhase() {
        return Integer.MIN_VALUE;
    }

    void prepareCheckpoint() {
        runRelease(RimeId::prepareCheckpoint);
        generators.getCreatedBeans(Snowflake.class).values().forEach(snowflake -> runRelease(snowflake::release));
    }

    /** A failed release is safe: this host has stopped using the lease, which then expires in the store. */
    private static void runRelease(Runnable release) {
        try {
            release.run();
        } catch (RimeIdException error) {
            System.getLogger("io.rimeid").log(Level.WARNING, "cannot release a lease, so it will expire: " + error);
        }
    }
}
