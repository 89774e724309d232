import io.rimeid.RimeId;
import java.util.Arrays;

/** Prints the nanoseconds to the first ID; with an argument, also p99.99 and the maximum at 100,000 calls a second. */
public final class Latency {
    public static void main(String[] arguments) {
        long start = System.nanoTime();
        RimeId.nextId();
        System.out.println(System.nanoTime() - start);
        if (arguments.length > 0) {
            measurePacedCalls(50_000);
            long[] times = measurePacedCalls(300_000);
            Arrays.sort(times);
            System.out.println(times[times.length - 1 - times.length / 10_000] + " " + times[times.length - 1]);
        }
    }

    private static long[] measurePacedCalls(int calls) {
        long[] times = new long[calls];
        long dueNs = System.nanoTime();
        for (int call = 0; call < calls; call++, dueNs += 10_000) {
            times[call] = measureCallAt(dueNs);
        }
        return times;
    }

    private static long measureCallAt(long dueNs) {
        long start;
        do {
            start = System.nanoTime();
        } while (start < dueNs);
        RimeId.nextId();
        return System.nanoTime() - start;
    }
}
