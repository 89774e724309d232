package programs;

import io.rimeid.Layout;
import io.rimeid.Pool;
import io.rimeid.Sequence;
import io.rimeid.Snowflake;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Executors;
import java.util.function.Consumer;

/** Runs a workload in ten rounds, and after each prints resident kilobytes, open files, threads and mappings. */
public final class Footprint {
    private static long lastId;

    public static void main(String[] arguments) throws Exception {
        Snowflake wide = Snowflake.builder().worker(64).width(64).build();
        Snowflake snowflake = Snowflake.builder().worker(2).build();
        Pool pool = Pool.of(wide);
        long[] ids = new long[100_000];
        Runnable round = switch (arguments[0]) {
            case "generators" -> () -> repeat(10_000, Footprint::createAndDiscardGenerators);
            case "threads" -> () -> repeat(1000, () -> runInNewThread(pool::next));
            case "releases" -> () -> repeat(200, () -> {
                snowflake.release();
                snowflake.next();
            });
            case "ids" -> () -> {
                repeat(500, () -> fill(wide::fill, ids));
                repeat(500, () -> fill(pool::fill, ids));
            };
            default -> throw new IllegalArgumentException(arguments[0]);
        };
        for (int index = 0; index < 10; index++) {
            round.run();
            System.gc();
            Thread.sleep(50);
            IO.println(readStatus("VmRSS") + " " + new File("/proc/self/fd").list().length + " "
                    + readStatus("Threads") + " " + Files.readAllLines(Path.of("/proc/self/maps")).size());
        }
    }

    private static void createAndDiscardGenerators() {
        Snowflake snowflake = Snowflake.builder().worker(1).build();
        snowflake.layout().decode(snowflake.next());
        Pool.of(snowflake).next();
        Layout.of("twitter");
        if (++lastId % 100 == 0) {
            Sequence.builder("orders").start(1).build().next();
        }
    }

    private static void fill(Consumer<long[]> filler, long[] ids) {
        filler.accept(ids);
        if (ids[0] == lastId || ids[ids.length - 1] <= ids[0]) {
            throw new AssertionError("the array was not filled");
        }
        lastId = ids[0];
    }

    private static void runInNewThread(Runnable work) {
        try (var executor = Executors.newThreadPerTaskExecutor(Thread::new)) {
            executor.execute(work);
        }
    }

    private static void repeat(int count, Runnable work) {
        for (int index = 0; index < count; index++) {
            work.run();
        }
    }

    private static String readStatus(String name) throws IOException {
        return Files.readAllLines(Path.of("/proc/self/status")).stream()
                .filter(line -> line.startsWith(name + ":")).findFirst().orElseThrow().replaceAll("\\D", "");
    }
}
