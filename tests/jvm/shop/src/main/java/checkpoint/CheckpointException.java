package checkpoint;

/** Required by org.crac's adapter. */
public interface CheckpointException {}
