package homeward.support;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import jakarta.jms.JMSException;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;

/** For a static {@code @RegisterExtension} field: engines A, B and C for the class, and clients that end with each test. */
public abstract class Cluster extends Clients implements BeforeAllCallback, AfterAllCallback {
    public static final List<String> ENGINES = List.of("A", "B", "C");

    /** The process that the engine belongs to, wherever it runs now. */
    public abstract Broker process(String engine);

    public abstract String url(String engine);

    /** Each option is a URL parameter of Qpid JMS, such as {@code jms.prefetchPolicy.all=0}. */
    public JmsApp on(String engine, String... options) throws JMSException {
        return jmsAt(url(engine) + (options.length == 0 ? "" : "?" + String.join("&", options)));
    }

    /**
     * A client that knows every engine's URL, and asks for a target such as {@code B} or {@code B.preferred}. Qpid JMS
     * doubles its delay after each refusal or redirect, so without a limit it would sleep on long after a takeover.
     */
    public JmsApp targeting(String target) throws JMSException {
        var urls = ENGINES.stream().map(this::url).collect(joining(","));
        return jmsAt("failover:(" + urls + ")?failover.nested.amqp.vhost=" + target + "&failover.maxReconnectDelay=500");
    }

    /** A client that is given one engine's URL, and can follow a move. */
    public JmsApp failoverFrom(String engine, String... options) throws JMSException {
        var query = Stream.concat(Stream.of("failover.maxReconnectDelay=500"), Stream.of(options));
        return jmsAt("failover:(" + url(engine) + ")?" + query.collect(joining("&")));
    }

    public TcpRelay relayTo(String engine) throws IOException {
        return closeAfterTest(new TcpRelay(URI.create(url(engine)).getPort()));
    }

    /** Moves every client off the engine that can be moved, and then lets it take clients again. */
    public void empty(String engine) throws IOException {
        var process = process(engine);
        process.drain("POST", engine);
        try {
            await().atMost(Duration.ofSeconds(30))
                    .pollInterval(Duration.ofMillis(20))
                    .untilAsserted(() -> assertThat(process.drain("GET", engine).clients())
                            .as("the instances on %s", engine)
                            .allMatch(client -> client.name() == null));
        } finally {
            process.drain("DELETE", engine);
        }
    }

    /** How many instances of the application are on A, B and C, as A sees them. */
    public List<Integer> spread(String application) throws IOException {
        var engines = process("A").instances().stream()
                .filter(instance -> application.equals(instance.name()))
                .map(Broker.Instance::engine)
                .toList();
        return ENGINES.stream().map(engine -> Collections.frequency(engines, engine)).toList();
    }

    /** How many messages the queue's points on A, B and C hold, as A sees them. */
    public List<Integer> depths(String queue) throws IOException {
        var depths = new ArrayList<>(List.of(0, 0, 0));
        for (var point : process("A").points(queue)) depths.set(ENGINES.indexOf(point.engine()), point.depth());
        return depths;
    }
}
