package checkpoint;

import java.util.ArrayList;
import java.util.List;

/**
 * A fake of a CRaC JDK, which org.crac loads with {@code -Dorg.crac.Core.Compat=checkpoint}. In place of writing the
 * image, it prints a reply and waits for an input line.
 */
public final class Core {
    private static final List<Resource> RESOURCES = new ArrayList<>();

    public static Context getGlobalContext() {
        return RESOURCES::add;
    }

    public static void checkpointRestore() {
        RESOURCES.reversed().forEach(Resource::beforeCheckpoint);
        IO.println("ok checkpoint");
        IO.readln();
        RESOURCES.forEach(Resource::afterRestore);
    }
}
