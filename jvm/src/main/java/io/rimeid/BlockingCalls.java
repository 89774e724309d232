package io.rimeid;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/**
 * Runs native calls that can block. A virtual thread is pinned to its carrier during a native call, so it passes the
 * call to a platform thread and parks until that returns.
 */
final class BlockingCalls {
    /** The limit applies to each store, so that an outage of one store does not delay calls to another. */
    private static final int MAX_CONCURRENT_CALLS = 32;

    /** Has an entry only for a store that has callers. */
    private static final Map<String, Limit> LIMIT_BY_STORE = new ConcurrentHashMap<>();

    private static final Executor EXECUTOR = new ThreadPoolExecutor(
            0, Integer.MAX_VALUE, 5, TimeUnit.SECONDS, new SynchronousQueue<>(),
            Thread.ofPlatform().name("rimeid-blocking-call").daemon().inheritInheritableThreadLocals(false).factory());

    /** Bound on the executor's threads, which must not log: the caller may hold a lock that the logger needs. */
    private static final ScopedValue<List<Runnable>> DEFERRED_LOG_CALLS = ScopedValue.newInstance();

    private record Limit(Semaphore permits, int callerCount) {}

    /** A native call that returns {@link Native#WOULD_BLOCK} if it would have to wait and {@code mayWait} is false. */
    interface IdCall {
        long getId(boolean mayWait);
    }

    private BlockingCalls() {}

    /** Returns the ID from {@code call}, which runs on a platform thread only if it has to wait. */
    static long getId(String storeKey, IdCall call) {
        long id = call.getId(!Thread.currentThread().isVirtual());
        return id != Native.WOULD_BLOCK ? id : runCall(storeKey, () -> call.getId(true));
    }

    /** Returns the result of {@code call}. An interrupt does not end the wait, and the interrupt status is kept. */
    static <T> T runCall(String storeKey, Supplier<T> call) {
        if (!Thread.currentThread().isVirtual()) {
            return call.get();
        }
        List<Runnable> logCalls = new ArrayList<>();
        Supplier<T> task = () -> ScopedValue.where(DEFERRED_LOG_CALLS, logCalls).call(call::get);
        Semaphore permits = addCallers(storeKey, 1).permits;
        permits.acquireUninterruptibly();
        try {
            return CompletableFuture.supplyAsync(task, EXECUTOR).join();
        } catch (CompletionException wrapper) {
            // The caller's stack trace replaces the executor thread's.
            Throwable cause = wrapper.getCause().fillInStackTrace();
            if (cause instanceof Error error) {
                throw error;
            }
            throw (RuntimeException) cause;
        } finally {
            permits.release();
            addCallers(storeKey, -1);
            logCalls.forEach(Runnable::run);
        }
    }

    /** Runs {@code logCall} on the application thread that made the current native call. */
    static void logOnCaller(Runnable logCall) {
        if (DEFERRED_LOG_CALLS.isBound()) {
            DEFERRED_LOG_CALLS.get().add(logCall);
        } else {
            logCall.run();
        }
    }

    private static Limit addCallers(String storeKey, int count) {
        return LIMIT_BY_STORE.compute(storeKey, (_, limit) -> {
            if (limit == null) {
                return new Limit(new Semaphore(MAX_CONCURRENT_CALLS, true), count);
            }
            return limit.callerCount + count == 0 ? null : new Limit(limit.permits, limit.callerCount + count);
        });
    }
}
