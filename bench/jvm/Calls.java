import cn.hutool.core.lang.ObjectId;
import com.github.f4b6a3.tsid.Tsid;
import io.rimeid.Layout;
import io.rimeid.OrderNumbers;
import io.rimeid.Pool;
import io.rimeid.RimeId;
import io.rimeid.Sequence;
import io.rimeid.Sequences;
import io.rimeid.Snowflake;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntToLongFunction;
import me.ahoo.cosid.segment.AbstractIdSegmentDistributor;
import me.ahoo.cosid.segment.SegmentChainId;
import me.ahoo.cosid.snowflake.MillisecondSnowflakeId;
import org.apache.seata.common.util.IdWorker;

/**
 * Prints the cost of calls: the median of bursts that are 2 ms apart, with the benchmarks interleaved.
 *
 * <p>Each benchmark has a loop of its own, so that the compiler sees one callee there, as in an application. JMH
 * is not used because it calls without pauses, which measures a layout's 4,096 IDs a millisecond and not the code.
 */
public final class Calls {
    private static final int BURSTS = 600;
    private static final int WARM_UP_BURSTS = 1500;
    private static volatile long sink;

    /** A loop of {@code calls} calls that returns the sum of the results, and how many IDs each call gives. */
    private record Benchmark(int calls, int idsPerCall, IntToLongFunction loop) {}

    private final Map<String, Benchmark> benchmarks = new LinkedHashMap<>();

    public static void main(String[] arguments) {
        Calls calls = new Calls();
        switch (arguments[0]) {
            case "next" -> calls.next();
            case "pool" -> calls.pool();
            case "rest" -> calls.rest();
            default -> throw new IllegalArgumentException(arguments[0]);
        }
        calls.measure(arguments[0].equals("rest") ? 0 : 2_000_000);
        // CosId's prefetch threads would keep the JVM running.
        System.exit(0);
    }

    private void next() {
        // It is not on the default generator's worker, so that each of the two pays for opening its own ticks.
        Snowflake generator = Snowflake.builder().worker(8).build();
        IdWorker seata = new IdWorker(7L);
        MillisecondSnowflakeId cosId = new MillisecondSnowflakeId(7);
        var hutool = new cn.hutool.core.lang.Snowflake(7, 0);
        add("next", n -> { long s = 0; while (n-- > 0) s += generator.next(); return s; });
        add("nextId", n -> { long s = 0; while (n-- > 0) s += RimeId.nextId(); return s; });
        add("tsid", n -> { long s = 0; while (n-- > 0) s += Tsid.fast().toLong(); return s; });
        add("seata", n -> { long s = 0; while (n-- > 0) s += seata.nextId(); return s; });
        add("cosid", n -> { long s = 0; while (n-- > 0) s += cosId.generate(); return s; });
        add("hutool", n -> { long s = 0; while (n-- > 0) s += hutool.nextId(); return s; });
    }

    private void pool() {
        Pool generator = Pool.of(Snowflake.builder().build());
        Pool numbers = Pool.of(Sequence.builder("bench").start(1).build());
        var hutool = new cn.hutool.core.lang.Snowflake(7, 0, true);
        AtomicLong counter = new AtomicLong();
        SegmentChainId chain = new SegmentChainId(new AbstractIdSegmentDistributor("bench", "bench", 1_000_000) {
            @Override
            protected long doNextMaxId(long step) {
                return counter.addAndGet(step);
            }
        });
        add("pool", n -> { long s = 0; while (n-- > 0) s += generator.next(); return s; });
        add("hutool-cached", n -> { long s = 0; while (n-- > 0) s += hutool.nextId(); return s; });
        add("sequence-pool", n -> { long s = 0; while (n-- > 0) s += numbers.next(); return s; });
        add("cosid-chain", n -> { long s = 0; while (n-- > 0) s += chain.generate(); return s; });
    }

    /** These run without pauses, on a generator so wide that its rate is no limit. */
    private void rest() {
        Snowflake.Builder options = Snowflake.builder().namespace("wide").worker(0).width(1000);
        Snowflake wide = options.build();
        Pool pool = Pool.of(wide);
        Layout layout = wide.layout();
        Sequence sequence = Sequence.builder("bench").start(1).build();
        Sequences tags = Sequences.builder().start(1).build();
        OrderNumbers single = OrderNumbers.builder("single").digits(12).build();
        OrderNumbers stepped = OrderNumbers.builder("stepped").digits(12).step(100_000).build();
        long id = wide.next();
        String text = RimeId.toText(id);
        long[] array = new long[1000];
        add("Snowflake.builder().build()", 20, 1,
                n -> { long s = 0; while (n-- > 0) s += options.build().next(); return s; });
        add("nextMany(1), per ID", n -> { long s = 0; while (n-- > 0) s += wide.nextMany(1)[0]; return s; });
        add("nextMany(10), per ID", 100, 10, n -> { long s = 0; while (n-- > 0) s += wide.nextMany(10)[9]; return s; });
        add("nextMany(1,000,000), width=1000, per ID", 1, 1_000_000, n -> wide.nextMany(1_000_000)[n]);
        add("fill(1000), per ID", 10, 1000, n -> { while (n-- > 0) wide.fill(array); return array[0]; });
        add("Pool.fill(1000), per ID", 10, 1000, n -> { while (n-- > 0) pool.fill(array); return array[0]; });
        add("tryNext", n -> { long s = 0; while (n-- > 0) s += wide.tryNext().orElse(0); return s; });
        add("Layout.decode", n -> { long s = 0; while (n-- > 0) s += layout.decode(id + n).sequence(); return s; });
        add("toText", n -> { long s = 0; while (n-- > 0) s += RimeId.toText(id + n).charAt(12); return s; });
        add("fromText", n -> { long s = 0; while (n-- > 0) s += RimeId.fromText(text); return s; });
        add("Sequence.next, file store", n -> { long s = 0; while (n-- > 0) s += sequence.next(); return s; });
        add("Sequences.next(tag), file store", n -> { long s = 0; while (n-- > 0) s += tags.next("tag"); return s; });
        add("OrderNumbers.next, file store", 1, 1, n -> single.next().length());
        add("OrderNumbers.next, file store, step=100000",
                n -> { long s = 0; while (n-- > 0) s += stepped.next().length(); return s; });
        add("uuid4", n -> { long s = 0; while (n-- > 0) s += RimeId.uuid4().hashCode(); return s; });
        add("jdk-uuid4", n -> { long s = 0; while (n-- > 0) s += UUID.randomUUID().hashCode(); return s; });
        add("uuid7", n -> { long s = 0; while (n-- > 0) s += RimeId.uuid7().hashCode(); return s; });
        add("objectId", n -> { long s = 0; while (n-- > 0) s += RimeId.objectId().charAt(23); return s; });
        add("hutool-objectId", n -> { long s = 0; while (n-- > 0) s += ObjectId.next().charAt(23); return s; });
    }

    private void add(String name, IntToLongFunction loop) {
        add(name, 1000, 1, loop);
    }

    private void add(String name, int calls, int idsPerCall, IntToLongFunction loop) {
        benchmarks.put(name, new Benchmark(calls, idsPerCall, loop));
    }

    /** It spins, since a burst that follows a sleep also pays for caches that went cold, whichever benchmark runs. */
    private static void pause(long ns) {
        for (long until = System.nanoTime() + ns; System.nanoTime() < until; ) {
            Thread.onSpinWait();
        }
    }

    private void measure(long pauseNs) {
        Benchmark[] all = benchmarks.values().toArray(Benchmark[]::new);
        for (int burst = 0; burst < (pauseNs == 0 ? 300 : WARM_UP_BURSTS); burst++) {
            for (Benchmark each : all) {
                sink = each.loop.applyAsLong(each.calls);
            }
        }
        long[][] times = new long[all.length][BURSTS];
        for (int burst = 0; burst < BURSTS; burst++) {
            pause(pauseNs);
            // The order rotates, so that each benchmark follows the pause equally often.
            for (int offset = 0; offset < all.length; offset++) {
                int index = (burst + offset) % all.length;
                long start = System.nanoTime();
                long sum = all[index].loop.applyAsLong(all[index].calls);
                times[index][burst] = System.nanoTime() - start;
                sink = sum;
            }
        }
        int index = 0;
        for (String name : benchmarks.keySet()) {
            Arrays.sort(times[index]);
            double ids = all[index].calls * all[index].idsPerCall;
            System.out.println(name + "\t" + times[index][BURSTS / 2] / ids);
            index++;
        }
    }
}
