package programs;

import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.function.LongSupplier;

/**
 * Loads the jar as an application server does: twice at once, printing IDs from each copy in turn. Then it drops
 * both copies while their leases are being renewed, and prints whether they were unloaded.
 */
public final class Loaders {
    public static void main(String[] arguments) throws Exception {
        WeakReference<ClassLoader> loader = useTwoLoaders(Path.of(arguments[0]).toUri().toURL());
        for (int attempt = 0; attempt < 300 && loader.get() != null; attempt++) {
            System.gc();
            Thread.sleep(20);
        }
        // The JVM closes a library on its cleaner thread, some time after the loader has gone.
        for (int round = 0; round < 5; round++) {
            System.gc();
            Thread.sleep(150);
        }
        System.out.println(loader.get() == null ? "unloaded" : "leaked");
    }

    private static WeakReference<ClassLoader> useTwoLoaders(URL jar) throws Exception {
        try (URLClassLoader first = new URLClassLoader(new URL[] {jar}, null);
                URLClassLoader second = new URLClassLoader(new URL[] {jar}, null)) {
            LongSupplier[] both = {loadGenerator(first), loadGenerator(second)};
            StringBuilder ids = new StringBuilder();
            for (int call = 0; call < 40_000; call++) {
                ids.append(both[call & 1].getAsLong()).append('\n');
            }
            System.out.print(ids);
            return new WeakReference<>(first);
        }
    }

    private static LongSupplier loadGenerator(ClassLoader loader) throws ReflectiveOperationException {
        Object snowflake = loader.loadClass("io.rimeid.RimeId").getMethod("defaultGenerator").invoke(null);
        Class<?> source = loader.loadClass("io.rimeid.IdGenerator");
        ((LongSupplier) loader.loadClass("io.rimeid.Pool").getMethod("of", source).invoke(null, snowflake)).getAsLong();
        return (LongSupplier) snowflake;
    }
}
