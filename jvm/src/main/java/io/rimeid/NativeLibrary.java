package io.rimeid;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Locale;

/** Loads the native library that the jar carries. */
@SuppressWarnings("restricted") // The application enables native access.
final class NativeLibrary {
    /** The system property that names a library to load without copying. */
    private static final String LIBRARY_PROPERTY = "io.rimeid.library";

    /** The system property that names the directory to unpack the library in. */
    private static final String TMPDIR_PROPERTY = "io.rimeid.tmpdir";

    private NativeLibrary() {}

    static void load() {
        // The name is assembled at run time, because relocation also rewrites string constants.
        String expectedPackage = String.join(".", "io", "rimeid");
        String actualPackage = NativeLibrary.class.getPackageName();
        if (!actualPackage.equals(expectedPackage)) {
            throw new UnsatisfiedLinkError("the package " + expectedPackage + " was relocated to " + actualPackage
                    + ", but JNI binds native methods by package name; exclude " + expectedPackage
                    + " from the relocation in your Shade or Shadow configuration");
        }
        String libraryPath = System.getProperty(LIBRARY_PROPERTY, "").strip();
        if (!libraryPath.isEmpty()) {
            System.load(new File(libraryPath).getAbsolutePath());
            return;
        }
        String name = System.mapLibraryName("rimeid_jni");
        String directory = System.getProperty(TMPDIR_PROPERTY, System.getProperty("java.io.tmpdir"));
        InputStream library = NativeLibrary.class.getResourceAsStream("native/" + getPlatform() + "/" + name);
        if (library == null) {
            throw new UnsatisfiedLinkError("this rimeid jar has no native library for " + getPlatform()
                    + "; build the jar on that platform, or set -D" + LIBRARY_PROPERTY + " to the path of " + name);
        }
        try (library) {
            loadCopy(library, new File(directory).getAbsoluteFile(), name);
        } catch (IOException | UnsatisfiedLinkError cause) {
            Error error = new UnsatisfiedLinkError("cannot load rimeid's native library from " + directory + " ("
                    + cause + "); set -D" + TMPDIR_PROPERTY + " to a writable directory that is not mounted noexec, "
                    + "or -D" + LIBRARY_PROPERTY + " to the path of " + name);
            error.initCause(cause);
            throw error;
        }
    }

    /**
     * Each class loader needs a copy of its own. It is deleted at once, so a kill leaves nothing behind. This uses
     * {@code java.io} because setting up channels, or the SecureRandom of a temporary file, would take milliseconds.
     */
    private static void loadCopy(InputStream library, File directory, String name) throws IOException {
        String suffix = Long.toHexString(System.nanoTime()) + Integer.toHexString(new Object().hashCode());
        File copyDirectory = new File(directory, "rimeid-" + suffix);
        File copy = new File(copyDirectory, name);
        if (!copyDirectory.mkdir()) {
            throw new IOException("cannot create " + copyDirectory);
        }
        try {
            // Regardless of the umask, no other user can access a file that is created after this.
            copyDirectory.setExecutable(false, false);
            copyDirectory.setExecutable(true);
            if (!copy.createNewFile()) {
                throw new IOException("another user created " + copy);
            }
            try (OutputStream out = new FileOutputStream(copy)) {
                library.transferTo(out);
            }
            System.load(copy.getPath());
        } finally {
            copy.delete();
            copyDirectory.delete();
        }
    }

    /** Returns the OS and the CPU architecture as Rust names them, such as {@code linux-x86_64}. */
    private static String getPlatform() {
        String system = System.getProperty("os.name").toLowerCase(Locale.ROOT).split(" ")[0];
        String architecture = System.getProperty("os.arch").replace("amd64", "x86_64");
        return (system.equals("mac") ? "macos" : system) + "-" + architecture;
    }
}
