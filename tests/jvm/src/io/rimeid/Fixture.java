package io.rimeid;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assertions.fail;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.LongSupplier;
import java.util.stream.LongStream;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;

/** Gives each test its own host directories and file store. */
abstract class Fixture {
    // A renewal may still be writing here when a test ends, so the parent process deletes it.
    @TempDir(cleanup = CleanupMode.NEVER)
    Path directory;

    Snowflake.Builder createBuilder() {
        return Snowflake.builder().stateDir(directory.resolve("state")).runtimeDir(directory.resolve("runtime"));
    }

    Snowflake createSnowflake(int worker) {
        return createBuilder().worker(worker).build();
    }

    String getStoreUrl() {
        return directory.resolve("store").toUri().toString();
    }

    Sequence.Builder createSequenceBuilder(String name) {
        return Sequence.builder(name).store(getStoreUrl()).start(1);
    }

    static RimeIdException assertFails(ErrorKind kind, Executable call, String... substrings) {
        RimeIdException error = assertThrows(RimeIdException.class, call);
        assertEquals(kind, error.kind(), error.getMessage());
        for (String substring : substrings) {
            assertTrue(error.getMessage().contains(substring), error.getMessage());
        }
        return error;
    }

    static long[] takeIds(LongSupplier source, int count) {
        return LongStream.generate(source).limit(count).toArray();
    }

    static long[] assertIncreasing(long[] ids) {
        for (int index = 1; index < ids.length; index++) {
            if (ids[index] <= ids[index - 1]) {
                fail(ids[index] + " follows " + ids[index - 1] + " at index " + index);
            }
        }
        return ids;
    }

    /** Returns all the IDs, sorted. */
    static long[] assertDistinct(List<long[]> lists) {
        return assertIncreasing(lists.stream().flatMapToLong(Arrays::stream).sorted().toArray());
    }

    static <T> List<T> runInThreads(int count, Callable<T> work) throws Exception {
        try (ExecutorService threads = Executors.newFixedThreadPool(count)) {
            List<T> results = new ArrayList<>();
            for (Future<T> result : threads.invokeAll(Collections.nCopies(count, work))) {
                results.add(result.get());
            }
            return results;
        }
    }
}
