package programs;

import static java.util.stream.Collectors.joining;

import io.rimeid.IdGenerator;
import io.rimeid.OptionsBuilder;
import io.rimeid.OrderNumbers;
import io.rimeid.Pool;
import io.rimeid.RimeId;
import io.rimeid.RimeIdException;
import io.rimeid.Sequence;
import io.rimeid.Snowflake;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Runs one command for each line of input, and answers with a line: {@code ok RESULT} or {@code KIND MESSAGE}. */
public final class Shell {
    private IdGenerator generator;
    private Snowflake snowflake;
    private OrderNumbers orders;

    public static void main(String[] arguments) {
        Shell shell = new Shell();
        for (String line; (line = IO.readln()) != null; ) {
            List<String> words = List.of(line.split(" "));
            try {
                IO.println("ok " + shell.run(words.get(0), words.subList(1, words.size())));
            } catch (RimeIdException error) {
                IO.println(error.kind() + " " + error.getMessage().replace('\n', ' '));
            }
        }
    }

    private Object run(String command, List<String> words) {
        return switch (command) {
            case "nextId" -> RimeId.nextId();
            case "snowflake" -> generator = snowflake = applyOptions(Snowflake.builder(), words).build();
            case "sequence" -> generator = applyOptions(Sequence.builder(words.get(0)), words).build();
            case "pool" -> generator = applyOptions(Pool.builder(generator), words).build();
            case "orders" -> orders = applyOptions(OrderNumbers.builder(words.get(0)), words).build();
            case "order" -> orders.next();
            case "take" -> takeIds(parseCount(words, 0));
            case "try" -> generator.tryNext().orElse(-1);
            case "batch" -> formatIds(LongStream.of(generator.nextMany(parseCount(words, 0))));
            case "threads" -> takeInThreads(parseCount(words, 0), parseCount(words, 1));
            case "stat" -> generator.stats().get(words.get(0));
            case "defaultStat" -> RimeId.getStats().get(words.get(0));
            case "uuid7" -> Stream.generate(RimeId::uuid7).limit(parseCount(words, 0))
                    .map(Object::toString).collect(joining(" "));
            case "release" -> {
                snowflake.release();
                yield "";
            }
            default -> throw new IllegalArgumentException(command);
        };
    }

    private String takeIds(int count) {
        return formatIds(LongStream.generate(generator).limit(count));
    }

    private String takeInThreads(int threadCount, int idCount) {
        List<CompletableFuture<String>> results = Stream.generate(
                () -> CompletableFuture.supplyAsync(() -> takeIds(idCount), work -> new Thread(work).start()))
                .limit(threadCount).toList();
        return results.stream().map(CompletableFuture::join).collect(joining(" "));
    }

    private static String formatIds(LongStream ids) {
        return ids.mapToObj(Long::toString).collect(joining(" "));
    }

    private static int parseCount(List<String> words, int index) {
        return Integer.parseInt(words.get(index));
    }

    private static <B extends OptionsBuilder<B>> B applyOptions(B builder, List<String> words) {
        words.stream().map(word -> word.split("=", 2)).filter(pair -> pair.length == 2)
                .forEach(pair -> builder.option(pair[0], pair[1]));
        return builder;
    }
}
