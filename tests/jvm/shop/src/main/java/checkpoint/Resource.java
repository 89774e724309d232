package checkpoint;

public interface Resource {
    void beforeCheckpoint();

    void afterRestore();
}
