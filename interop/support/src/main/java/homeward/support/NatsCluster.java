package homeward.support;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.extension.ExtensionContext;

/** A process for each engine, on three NATS servers. A process that is restarted has the AMQP port that it had. */
public final class NatsCluster extends Cluster {
    private final String yaml;
    private final Map<String, Broker> processes = new HashMap<>();
    private NatsServers nats;

    public NatsCluster(String yaml) {
        this.yaml = yaml;
    }

    @Override
    public Broker process(String engine) {
        return processes.get(engine);
    }

    @Override
    public String url(String engine) {
        return process(engine).url();
    }

    /** Waits until every process sees each engine running in its own process. */
    public void awaitAllAtHome() {
        var homes = ENGINES.stream().collect(toMap(engine -> engine, this::url));
        await().atMost(Duration.ofSeconds(40)).untilAsserted(() -> {
            for (var process : processes.values()) assertThat(process.hosts()).isEqualTo(homes);
        });
    }

    @Override
    public void beforeAll(ExtensionContext context) throws Exception {
        nats = new NatsServers();
        for (var engine : ENGINES) {
            var port = String.valueOf(Loopback.freePort());
            processes.put(engine, new Broker(yaml, Map.of(), "--name", engine, "--nats", nats.urls(), "--port", port));
        }
        awaitAllAtHome();
    }

    @Override
    public void afterAll(ExtensionContext context) throws IOException {
        for (var process : processes.values()) process.close();
        if (nats != null) nats.close();
    }
}
