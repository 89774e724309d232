package io.rimeid.spring;

import io.rimeid.ErrorKind;
import io.rimeid.RimeId;
import io.rimeid.RimeIdException;
import io.rimeid.Sequences;
import io.rimeid.Snowflake;
import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.util.EnumSet;
import java.util.UUID;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.hibernate.engine.spi.SharedSessionContractImplementor;
import org.hibernate.generator.AnnotationBasedGenerator;
import org.hibernate.generator.BeforeExecutionGenerator;
import org.hibernate.generator.EventType;
import org.hibernate.generator.EventTypeSets;
import org.hibernate.generator.GeneratorCreationContext;
import org.hibernate.resource.beans.spi.ManagedBeanRegistry;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.util.ClassUtils;
import org.springframework.util.function.SingletonSupplier;

/**
 * Implements {@link GeneratedRimeId}. Hibernate creates one instance per annotated ID, and each delegates to the
 * application's beans.
 */
public final class HibernateIdGenerator implements BeforeExecutionGenerator, AnnotationBasedGenerator<GeneratedRimeId> {
    private static final long serialVersionUID = 1;

    private transient Supplier<Object> ids;

    /** Called by Hibernate. */
    public HibernateIdGenerator() {}

    @Override
    public void initialize(GeneratedRimeId annotation, Member member, GeneratorCreationContext context) {
        String tag = annotation.sequence();
        ManagedBeanRegistry registry = context.getServiceRegistry().requireService(ManagedBeanRegistry.class);
        // Beans are looked up at the first insert, since Hibernate may start on a thread that must not create them.
        Supplier<LongSupplier> source = SingletonSupplier.of(
                () -> registry.getBean(Sources.class).getBeanInstance().findSource(tag));

        Class<?> type = ClassUtils.resolvePrimitiveIfNecessary(
                member instanceof Field field ? field.getType() : ((Method) member).getReturnType());
        // An ID whose type is a type variable of a mapped superclass has its class only in the mapping.
        if (type == Object.class || type.isInterface() || type == Number.class) {
            type = context.getProperty().getType().getReturnedClass();
        }
        if (type == Long.class) {
            ids = () -> source.get().getAsLong();
        } else if (type == String.class) {
            ids = () -> Long.toString(source.get().getAsLong());
        } else if (type == Integer.class && !tag.isEmpty()) {
            ids = () -> toInteger(tag, source.get().getAsLong());
        } else if (type == UUID.class && tag.isEmpty()) {
            ids = RimeId::uuid7;
        } else {
            throw new RimeIdException(ErrorKind.InvalidOption, false, "@GeneratedRimeId cannot fill " + member
                    + "; use Long, String or UUID, or with a sequence Long, Integer or String");
        }
    }

    private static Integer toInteger(String tag, long number) {
        if (number > Integer.MAX_VALUE) {
            throw new RimeIdException(ErrorKind.Exhausted, false,
                    "sequence " + tag + " is at " + number + ", which does not fit an Integer; make the ID a Long");
        }
        return (int) number;
    }

    @Override
    public Object generate(SharedSessionContractImplementor session, Object entity, Object current, EventType event) {
        return ids.get();
    }

    @Override
    public EnumSet<EventType> getEventTypes() {
        return EventTypeSets.INSERT_ONLY;
    }

    /** The application's generators, which Hibernate has Spring inject. */
    public static final class Sources {
        @Autowired
        private ObjectProvider<Snowflake> snowflakes;

        @Autowired
        private ObjectProvider<Sequences> sequences;

        /** Called by Hibernate. */
        public Sources() {}

        private LongSupplier findSource(String tag) {
            // The providers are null where Hibernate was set up by hand, with no bean container.
            // The sources call next(), the method that a test stubs on a mocked bean.
            if (tag.isEmpty()) {
                Snowflake snowflake = snowflakes == null ? null : snowflakes.getIfAvailable();
                return snowflake == null ? RimeId::nextId : snowflake::next;
            }
            Sequences byTag = sequences == null ? null : sequences.getIfAvailable();
            if (byTag == null) {
                throw new RimeIdException(ErrorKind.InvalidOption, false, "@GeneratedRimeId(sequence = \"" + tag
                        + "\") needs a Sequences bean; set rimeid.store, and give an entity manager factory that you "
                        + "build yourself a SpringBeanContainer");
            }
            return () -> byTag.next(tag);
        }
    }
}
