package io.rimeid.spring;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.TimeGauge;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.ToDoubleFunction;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Publishes the numbers in each generator's stats. They are read at each scrape, so a call costs nothing more. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(MeterBinder.class)
final class Metrics {
    private static final List<String> COUNTERS =
            List.of("rollbacks", "fallbacks", "renewals", "leases_lost", "fetches", "waits");
    private static final List<String> GAUGES = List.of("healthy", "worker", "buffered", "step");
    private static final List<String> TIMES = List.of("lease_remaining_ms", "clock_lead_ms");

    /** Micrometer keeps only a weak reference to a meter's state object. */
    private final Queue<Generators.Entry> retainedEntries = new ConcurrentLinkedQueue<>();

    @Bean
    MeterBinder rimeidMetrics(Generators generators) {
        return registry -> generators.subscribe(entry -> register(registry, entry));
    }

    private void register(MeterRegistry registry, Generators.Entry entry) {
        retainedEntries.add(entry);
        Tags tags = Tags.of("type", entry.type(), "name", entry.name());
        Set<String> stats = entry.stats().get().keySet();
        COUNTERS.stream().filter(stats::contains).forEach(stat ->
                FunctionCounter.builder(getMeterName(stat), entry, createReader(stat)).tags(tags).register(registry));
        GAUGES.stream().filter(stats::contains).forEach(stat ->
                Gauge.builder(getMeterName(stat), entry, createReader(stat)).tags(tags).register(registry));
        TIMES.stream().filter(stats::contains).forEach(stat ->
                TimeGauge.builder(getMeterName(stat), entry, TimeUnit.MILLISECONDS, createReader(stat))
                        .tags(tags).register(registry));
    }

    private static String getMeterName(String stat) {
        return "rimeid." + stat.replace("_ms", "").replace('_', '.');
    }

    private static ToDoubleFunction<Generators.Entry> createReader(String stat) {
        return entry -> switch (entry.stats().get().get(stat)) {
            case Boolean flag -> flag ? 1 : 0;
            case Long number -> number;
            case null, default -> Double.NaN;
        };
    }
}
