package io.rimeid.spring;

import java.util.stream.Stream;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Makes the generator beans lazy under {@code @DataJpaTest}, so that a test that takes no ID needs no store. */
@Configuration(proxyBeanMethods = false)
final class TestSliceConfiguration {
    private TestSliceConfiguration() {}

    @Bean
    static BeanFactoryPostProcessor rimeidLazyGenerators() {
        return beans -> Stream.of("rimeidSnowflake", "rimeidSequences")
                .filter(beans::containsBeanDefinition)
                .forEach(name -> beans.getBeanDefinition(name).setLazyInit(true));
    }
}
