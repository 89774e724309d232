package io.rimeid.spring;

import io.rimeid.RimeId;
import io.rimeid.Sequences;
import io.rimeid.Snowflake;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Condition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Import;
import org.springframework.core.env.Environment;
import org.springframework.core.type.AnnotatedTypeMetadata;
import org.springframework.util.StringUtils;

/** Makes the {@link Snowflake} and {@link Sequences} beans from the {@code rimeid.*} properties. */
// MyBatis-Plus makes an IdentifierGenerator bean of its own unless there is one by then.
@AutoConfiguration(beforeName = "com.baomidou.mybatisplus.autoconfigure.IdentifierGeneratorAutoConfiguration")
@EnableConfigurationProperties(RimeIdProperties.class)
@Import({MybatisPlusIds.class, Boot3Health.class, Boot4Health.class, Metrics.class, CracConfiguration.class})
public final class RimeIdAutoConfiguration {
    private final RimeIdProperties properties;

    RimeIdAutoConfiguration(RimeIdProperties properties) {
        this.properties = properties;
    }

    /** Gives {@link RimeId#nextId()} the same properties, before any of the application's beans can call it. */
    @Bean
    static BeanFactoryPostProcessor rimeidDefaultGenerator(Environment environment) {
        return beans -> {
            RimeIdProperties properties = Binder.get(environment).bindOrCreate("rimeid", RimeIdProperties.class);
            properties.validate();
            RimeId.configure(properties.snowflakeBuilder());
        };
    }

    @Bean(destroyMethod = "release")
    @ConditionalOnMissingBean
    @Conditional(RequiresSnowflake.class)
    Snowflake rimeidSnowflake() {
        return properties.snowflakeBuilder().build();
    }

    @Bean
    @ConditionalOnMissingBean
    @Conditional(HasStore.class)
    Sequences rimeidSequences() {
        Sequences sequences = properties.sequencesBuilder().build();
        properties.sequence().tags().forEach(sequences::get);
        return sequences;
    }

    @Bean
    Generators rimeidGenerators(ConfigurableListableBeanFactory beans) {
        return new Generators(beans);
    }

    @Bean
    CheckpointLifecycle rimeidCheckpointLifecycle(ConfigurableApplicationContext context, Generators generators) {
        return new CheckpointLifecycle(context, generators);
    }

    private static boolean isSet(ConditionContext context, String name) {
        return StringUtils.hasText(context.getEnvironment().getProperty("rimeid." + name));
    }

    static final class HasStore implements Condition {
        @Override
        public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
            return isSet(context, "store");
        }
    }

    /** False only if {@code store} alone is set. An application that sets nothing fails with WorkerRequired. */
    static final class RequiresSnowflake implements Condition {
        @Override
        public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
            return isSet(context, "worker") || isSet(context, "coordinator") || !isSet(context, "store");
        }
    }
}
