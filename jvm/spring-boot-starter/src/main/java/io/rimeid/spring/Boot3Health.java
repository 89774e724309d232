package io.rimeid.spring;

import org.springframework.boot.actuate.autoconfigure.health.ConditionalOnEnabledHealthIndicator;
import org.springframework.boot.actuate.health.Health;
import org.springframework.boot.actuate.health.HealthIndicator;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** The health indicator for Spring Boot 3. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass({HealthIndicator.class, ConditionalOnEnabledHealthIndicator.class})
final class Boot3Health {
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
