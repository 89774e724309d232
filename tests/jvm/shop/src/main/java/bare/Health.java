package bare;

import org.springframework.boot.SpringApplication;

/** Starts the empty application and prints rimeid's health. The indicator's type differs between Boot 3 and 4. */
public final class Health {
    public static void main(String[] properties) throws ReflectiveOperationException {
        try (var context = SpringApplication.run(Bare.class, properties)) {
            Object indicator = context.getBean("rimeidHealthIndicator");
            IO.println("health " + indicator.getClass().getInterfaces()[0].getMethod("health").invoke(indicator));
        }
    }
}
