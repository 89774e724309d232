package slice;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.mockito.Mockito.when;

import io.rimeid.Layout;
import io.rimeid.Sequences;
import io.rimeid.Snowflake;
import io.rimeid.spring.GeneratedRimeId;
import jakarta.persistence.Entity;
import jakarta.persistence.EntityManager;
import jakarta.persistence.Id;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.AutoConfigurationPackage;
import org.springframework.boot.@jpa-test-package@.DataJpaTest;
import org.springframework.test.context.ActiveProfiles;
import org.springframework.test.context.bean.override.mockito.MockitoBean;

/** Runs on H2, with the manual's test properties. */
@DataJpaTest
@ActiveProfiles("test")
class JpaSliceTest {
    @SpringBootConfiguration(proxyBeanMethods = false)
    @AutoConfigurationPackage
    static class Application {}

    @Entity(name = "purchase")
    static class Purchase {
        @Id @GeneratedRimeId Long id;
    }

    @Entity(name = "invoice")
    static class Invoice {
        @Id @GeneratedRimeId(sequence = "invoices") Long id;
    }

    @Test
    void entitiesGetIdsFromTheProperties(@Autowired EntityManager entities) {
        assertEquals(1, Layout.of("default").decode(entities.merge(new Purchase()).id).worker());
        assertEquals(1, entities.merge(new Invoice()).id);
    }

    @Nested
    class WithMocks {
        @MockitoBean Snowflake snowflake;
        @MockitoBean Sequences sequences;

        @Test
        void entitiesGetTheStubbedIds(@Autowired EntityManager entities) {
            when(snowflake.next()).thenReturn(42L);
            when(sequences.next("invoices")).thenReturn(43L);
            assertEquals(42, entities.merge(new Purchase()).id);
            assertEquals(43, entities.merge(new Invoice()).id);
        }
    }
}
