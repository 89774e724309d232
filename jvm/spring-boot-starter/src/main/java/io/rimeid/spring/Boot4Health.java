package io.rimeid.spring;

import org.springframework.boot.health.autoconfigure.contributor.ConditionalOnEnabledHealthIndicator;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** The health indicator for Spring Boot 4, which has the same types in other packages. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass({HealthIndicator.class, ConditionalOnEnabledHealthIndicator.class})
final class Boot4Health {
    @Bean
    @ConditionalOnEnabledHealthIndicator("rimeid")
    @ConditionalOnMissingBean(name = "rimeidHealthIndicator")
    HealthIndicator rimeidHealthIndicator(Generators generators) {
        return () -> {
            Generators.Report report = generators.createReport();
            return (report.healthy() ? Health.up() : Health.down()).withDetails(report.details()).build();
        };
    }
}
