package io.rimeid.spring;

import org.crac.Context;
import org.crac.Core;
import org.crac.Resource;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Lazy;

/** Covers {@code spring.context.checkpoint=onRefresh}, a checkpoint at which Spring stops no lifecycle bean. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(Resource.class)
final class CracConfiguration {
    @Bean
    @Lazy(false)
    Resource rimeidCracResource(CheckpointLifecycle lifecycle) {
        Resource resource = new Resource() {
            @Override
            public void beforeCheckpoint(Context<? extends Resource> context) {
                lifecycle.prepareCheckpoint();
            }

            @Override
            public void afterRestore(Context<? extends Resource> context) {}
        };
        Core.getGlobalContext().register(resource);
        return resource;
    }
}
