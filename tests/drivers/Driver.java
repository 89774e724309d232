import io.rimeid.IdGenerator;
import io.rimeid.OptionsBuilder;
import io.rimeid.OrderNumbers;
import io.rimeid.Pool;
import io.rimeid.RimeIdException;
import io.rimeid.Sequence;
import io.rimeid.Snowflake;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import java.util.function.LongSupplier;

/** The Java driver. __init__.py has the protocol. */
public final class Driver {
    private final Map<String, IdGenerator> generators = new HashMap<>();
    private final Map<String, OrderNumbers> orders = new HashMap<>();

    public static void main(String[] arguments) throws Exception {
        var driver = new Driver();
        for (String line; (line = IO.readln()) != null; ) {
            List<String> reply = new ArrayList<>(List.of("ok"));
            try {
                driver.handleRequest(List.of(line.split("\t")), reply);
            } catch (RimeIdException error) {
                reply = List.of("error", error.kind().toString(), error.getMessage());
            }
            IO.println(String.join("\t", reply));
        }
    }

    private void handleRequest(List<String> words, List<String> reply) throws Exception {
        String name = words.get(1);
        switch (words.get(0)) {
            case "snowflake" -> generators.put(name, applyOptions(Snowflake.builder(), words, 2).build());
            case "pool" ->
                    generators.put(name, applyOptions(Pool.builder(generators.get(words.get(2))), words, 3).build());
            case "sequence" -> generators.put(name, applyOptions(Sequence.builder(words.get(2)), words, 3).build());
            case "orders" -> orders.put(name, applyOptions(OrderNumbers.builder(words.get(2)), words, 3).build());
            case "next" -> words.stream().skip(1).forEach(each -> reply.add(nextText(each)));
            case "take" -> writeIds(name, words.get(2), Long.parseLong(words.get(3)), words.get(4));
            case "threads" -> runThreads(Long.parseLong(words.get(1)), words.get(2), words.subList(3, words.size()));
            case "stat" -> reply.add(generators.get(name).stats().get(words.get(2)).toString());
            case "release" -> ((Snowflake) generators.get(name)).release();
            default -> throw new IllegalArgumentException(words.toString());
        }
    }

    private static <B extends OptionsBuilder<B>> B applyOptions(B builder, List<String> words, int first) {
        for (String pair : words.subList(first, words.size())) {
            String[] parts = pair.split("=", 2);
            builder.option(parts[0], parts[1]);
        }
        return builder;
    }

    private String nextText(String name) {
        return orders.containsKey(name) ? orders.get(name).next() : Long.toString(generators.get(name).next());
    }

    private void writeIds(String name, String mode, long count, String path) throws IOException {
        IdGenerator generator = generators.get(name);
        LongSupplier next = generator != null ? generator : () -> Long.parseLong(nextText(name));
        boolean fill = mode.equals("fill");
        long[] ids = new long[(int) Math.min(count, fill ? 65_536 : 1024)];
        var bytes = ByteBuffer.allocate(8 * ids.length).order(ByteOrder.nativeOrder());
        try (var file = new FileOutputStream(path, true)) {
            for (long remaining = count; remaining > 0; remaining -= ids.length) {
                int size = (int) Math.min(remaining, ids.length);
                int taken = 0;
                try {
                    if (fill) {
                        generator.fill(ids, 0, size);
                        taken = size;
                    }
                    for (; taken < size; taken++) {
                        ids[taken] = next.getAsLong();
                    }
                } finally {
                    bytes.asLongBuffer().put(ids, 0, taken);
                    file.write(bytes.array(), 0, 8 * taken);
                }
            }
        }
    }

    private void runThreads(long count, String path, List<String> names) throws Exception {
        List<FutureTask<Void>> jobs = new ArrayList<>();
        for (String name : names) {
            String threadPath = path + "." + jobs.size();
            var job = new FutureTask<Void>(() -> {
                writeIds(name, "next", count, threadPath);
                return null;
            });
            jobs.add(job);
            new Thread(job).start();
        }
        for (var job : jobs) {
            job.get();
        }
    }
}
