package io.rimeid.spring;

import com.baomidou.mybatisplus.core.config.GlobalConfig;
import com.baomidou.mybatisplus.core.incrementer.DefaultIdentifierGenerator;
import com.baomidou.mybatisplus.core.incrementer.IdentifierGenerator;
import com.baomidou.mybatisplus.core.toolkit.GlobalConfigUtils;
import com.baomidou.mybatisplus.core.toolkit.IdWorker;
import io.rimeid.RimeId;
import io.rimeid.Snowflake;
import org.apache.ibatis.session.SqlSessionFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Puts rimeid in place of MyBatis-Plus's own Snowflake, whose worker is guessed from a MAC address and a PID. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(IdentifierGenerator.class)
final class MybatisPlusIds {
    @Bean
    @ConditionalOnMissingBean
    IdentifierGenerator rimeidIdentifierGenerator(ObjectProvider<Snowflake> snowflakes) {
        Snowflake snowflake = snowflakes.getIfAvailable();
        // With no worker, an insert fails with WorkerRequired rather than get a guessed one.
        return snowflake == null ? _ -> RimeId.nextId() : _ -> snowflake.next();
    }

    /** A session factory that the application builds itself, as for a second data source, ignores that bean. */
    @Bean
    static BeanPostProcessor rimeidSessionFactories(ObjectProvider<IdentifierGenerator> generator) {
        return new BeanPostProcessor() {
            @Override
            public Object postProcessAfterInitialization(Object bean, String name) {
                if (bean instanceof SqlSessionFactory factory) {
                    GlobalConfig config = GlobalConfigUtils.getGlobalConfig(factory.getConfiguration());
                    if (config.getIdentifierGenerator() instanceof DefaultIdentifierGenerator) {
                        config.setIdentifierGenerator(generator.getObject());
                        IdWorker.setIdentifierGenerator(generator.getObject());
                    }
                }
                return bean;
            }
        };
    }
}
