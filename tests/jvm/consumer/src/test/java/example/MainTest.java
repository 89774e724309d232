package example;

import static org.junit.jupiter.api.Assertions.assertTrue;

import io.rimeid.RimeId;
import org.junit.jupiter.api.Test;

class MainTest {
    @Test
    void generatesAnId() {
        assertTrue(RimeId.nextId() > 0);
    }
}
