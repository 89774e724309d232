package checkpoint;

import io.rimeid.OrderNumbers;
import io.rimeid.Pool;
import io.rimeid.RimeId;
import io.rimeid.Sequences;
import io.rimeid.Snowflake;
import io.rimeid.spring.RimeIdProperties;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.annotation.Bean;

/** Prints one value of each generator during start-up, and again after the checkpoint that the first argument names. */
@EnableAutoConfiguration
public class Application {
    public static void main(String[] arguments) {
        try (var context = SpringApplication.run(Application.class, arguments)) {
            switch (arguments[0]) {
                case "on-demand" -> Core.checkpointRestore();
                case "stop-start" -> {
                    context.stop();
                    IO.println("ok checkpoint");
                    IO.readln();
                    context.start();
                }
                default -> {}
            }
            context.getBean("printIds", Runnable.class).run();
        }
    }

    @Bean
    Snowflake otherSnowflake(RimeIdProperties properties) {
        return properties.snowflakeBuilder().namespace("other").build();
    }

    @Bean
    Runnable printIds(Snowflake snowflake, Sequences sequences, RimeIdProperties properties) {
        OrderNumbers orders = properties.orderNumbersBuilder("orders").pattern("%Y").step(1000).build();
        Pool pool = Pool.of(sequences.get("pooled"));
        pool.nextMany(300);
        Runnable printIds = () -> IO.println("ok " + RimeId.nextId() + " " + snowflake.next() + " "
                + sequences.next("a") + " " + pool.next() + " " + orders.next().substring(4));
        printIds.run();
        return printIds;
    }
}
