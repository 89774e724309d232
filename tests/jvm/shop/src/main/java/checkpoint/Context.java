package checkpoint;

public interface Context {
    void register(Resource resource);
}
