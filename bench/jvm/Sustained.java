import com.github.f4b6a3.tsid.Tsid;
import io.rimeid.Pool;
import io.rimeid.Snowflake;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.LongBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.function.LongSupplier;
import java.util.function.LongUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import me.ahoo.cosid.snowflake.MillisecondSnowflakeId;
import org.apache.seata.common.util.IdWorker;

/**
 * {@code LIBRARY THREADS DIRECTORY} takes IDs at full rate for a second once a line arrives, saves them, and prints
 * the last one's lead over the clock. {@code count DIRECTORY} prints the counts of IDs and of duplicates.
 *
 * <p>IDs are saved as runs of adjacent numbers, since hundreds of millions would not fit one by one.
 */
public final class Sustained {
    private record Library(LongSupplier ids, LongUnaryOperator unixMs) {}

    private record Result(long[] runs, long leadMs) {}

    public static void main(String[] arguments) throws IOException {
        if (arguments[0].equals("count")) {
            count(Path.of(arguments[1]));
            return;
        }
        Library library = createLibrary(arguments[0]);
        takeIds(library, 100_000_000);
        System.out.println("ready");
        System.in.read();
        List<Result> results = IntStream.range(0, Integer.parseInt(arguments[1])).parallel()
                .mapToObj(thread -> takeIds(library, 1_000_000_000)).toList();
        for (Result result : results) {
            ByteBuffer bytes = ByteBuffer.allocate(result.runs.length * Long.BYTES);
            bytes.asLongBuffer().put(result.runs);
            Files.write(Files.createTempFile(Path.of(arguments[2]), null, null), bytes.array());
        }
        System.out.println(results.stream().mapToLong(Result::leadMs).max().orElseThrow());
    }

    private static Library createLibrary(String name) {
        return switch (name) {
            case "rimeid", "rimeid-pool" -> {
                Snowflake source = Snowflake.builder().build();
                LongSupplier ids = name.equals("rimeid") ? source : Pool.of(source);
                yield new Library(ids, id -> source.layout().decode(id).unixMs());
            }
            case "tsid" -> new Library(() -> Tsid.fast().toLong(), id -> Tsid.from(id).getUnixMilliseconds());
            // Seata has the worker in the highest bits, and counts from 2020-05-03 in China.
            case "seata" -> new Library(new IdWorker(7L)::nextId, id -> (id << 11 >>> 23) + 1588435200000L);
            case "cosid" -> new Library(new MillisecondSnowflakeId(7)::generate, id -> (id >> 22) + 1577203200000L);
            case "hutool" -> {
                var hutool = new cn.hutool.core.lang.Snowflake(7, 0);
                yield new Library(hutool::nextId, hutool::getGenerateDateTime);
            }
            default -> throw new IllegalArgumentException(name);
        };
    }

    private static Result takeIds(Library library, long durationNs) {
        LongStream.Builder runs = LongStream.builder();
        long first = library.ids.getAsLong();
        long last = first;
        for (long end = System.nanoTime() + durationNs; System.nanoTime() < end; ) {
            for (int call = 0; call < 1000; call++) {
                long id = library.ids.getAsLong();
                if (id != last + 1) {
                    runs.add(first).add(last);
                    first = id;
                }
                last = id;
            }
        }
        long nowMs = System.currentTimeMillis();
        return new Result(runs.add(first).add(last).build().toArray(), library.unixMs.applyAsLong(last) - nowMs);
    }

    private static void count(Path directory) throws IOException {
        LongStream.Builder allFirsts = LongStream.builder();
        LongStream.Builder allLasts = LongStream.builder();
        for (String name : directory.toFile().list()) {
            LongBuffer runs = ByteBuffer.wrap(Files.readAllBytes(directory.resolve(name))).asLongBuffer();
            while (runs.hasRemaining()) {
                allFirsts.add(runs.get());
                allLasts.add(runs.get());
            }
        }
        // Sorting the two ends apart pairs them differently, but covers each number just as often.
        long[] firsts = allFirsts.build().toArray();
        long[] lasts = allLasts.build().toArray();
        Arrays.sort(firsts);
        Arrays.sort(lasts);
        long total = 0;
        long duplicates = 0;
        for (int run = 0; run < firsts.length; run++) {
            total += lasts[run] - firsts[run] + 1;
            duplicates += run == 0 ? 0 : Math.max(0, lasts[run - 1] - firsts[run] + 1);
        }
        System.out.println(total + " " + duplicates);
    }
}
