package io.rimeid.spring;

import io.rimeid.OrderNumbers;
import io.rimeid.RimeId;
import io.rimeid.Sequence;
import io.rimeid.Sequences;
import io.rimeid.Snowflake;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;

/** The application's generators, for health and metrics: its beans, and the sequences opened by tag. */
final class Generators {
    /** A generator: {@code snowflake}, {@code sequence} or {@code order-numbers}, and its bean's name or its tag. */
    record Entry(String type, String name, Supplier<Map<String, Object>> stats) {}

    /** Whether all are healthy, and the stats of each. */
    record Report(boolean healthy, Map<String, Object> details) {}

    private static final String STARTER_BEAN_NAME = "rimeidSnowflake";

    private final ConfigurableListableBeanFactory beans;

    Generators(ConfigurableListableBeanFactory beans) {
        this.beans = beans;
    }

    /** Notifies {@code listener} of each generator and each later sequence. Creates the application's lazy beans. */
    void subscribe(Consumer<Entry> listener) {
        Stream.of(Snowflake.class, Sequence.class, OrderNumbers.class, Sequences.class)
                .flatMap(type -> Stream.of(beans.getBeanNamesForType(type, false, true)))
                .filter(name -> !name.equals(STARTER_BEAN_NAME))
                .forEach(beans::getBean);
        forEachBean(listener);
        for (Sequences sequences : getCreatedBeans(Sequences.class).values()) {
            sequences.onOpen(sequence -> listener.accept(createEntry(sequence)));
        }
    }

    /** Never waits for a store, so it creates no lazy bean. */
    Report createReport() {
        Map<String, Map<String, Object>> stats = new LinkedHashMap<>();
        Consumer<Entry> add = entry -> stats.put(entry.type + ":" + entry.name, entry.stats.get());
        forEachBean(add);
        for (Sequences sequences : getCreatedBeans(Sequences.class).values()) {
            sequences.opened().values().forEach(sequence -> add.accept(createEntry(sequence)));
        }
        boolean healthy = stats.values().stream().allMatch(each -> Boolean.TRUE.equals(each.get("healthy")));
        return new Report(healthy, new LinkedHashMap<>(stats));
    }

    <T> Map<String, T> getCreatedBeans(Class<T> type) {
        return Stream.of(beans.getBeanNamesForType(type, false, false))
                .filter(beans::containsSingleton)
                .collect(Collectors.toMap(name -> name, name -> beans.getBean(name, type)));
    }

    private void forEachBean(Consumer<Entry> action) {
        // Creating the starter's bean would wait for the coordinator. The default generator has the same state.
        if (beans.containsBeanDefinition(STARTER_BEAN_NAME) && !beans.containsSingleton(STARTER_BEAN_NAME)) {
            action.accept(new Entry("snowflake", STARTER_BEAN_NAME, RimeId::getStats));
        }
        getCreatedBeans(Snowflake.class)
                .forEach((name, bean) -> action.accept(new Entry("snowflake", name, bean::stats)));
        getCreatedBeans(Sequence.class)
                .forEach((name, bean) -> action.accept(new Entry("sequence", name, bean::stats)));
        getCreatedBeans(OrderNumbers.class)
                .forEach((name, bean) -> action.accept(new Entry("order-numbers", name, bean::stats)));
    }

    private static Entry createEntry(Sequence sequence) {
        return new Entry("sequence", sequence.name(), sequence::stats);
    }
}
