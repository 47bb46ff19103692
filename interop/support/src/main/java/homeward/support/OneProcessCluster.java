package homeward.support;

import java.io.IOException;
import java.util.Map;
import org.junit.jupiter.api.extension.ExtensionContext;

/** `homeward start --engines 3`. */
public final class OneProcessCluster extends Cluster {
    private final String yaml;
    private Broker broker;

    public OneProcessCluster(String yaml) {
        this.yaml = yaml;
    }

    @Override
    public Broker process(String engine) {
        return broker;
    }

    @Override
    public String url(String engine) {
        return broker.urls().get(ENGINES.indexOf(engine));
    }

    @Override
    public void beforeAll(ExtensionContext context) throws Exception {
        broker = new Broker(yaml, Map.of(), "--engines", "3");
    }

    @Override
    public void afterAll(ExtensionContext context) throws IOException {
        if (broker != null) broker.close();
    }
}
