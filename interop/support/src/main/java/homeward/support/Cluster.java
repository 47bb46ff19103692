package homeward.support;

import static java.util.stream.Collectors.joining;

import jakarta.jms.JMSException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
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

    /** How many messages the queue's points on A, B and C hold, as A sees them. */
    public List<Integer> depths(String queue) throws IOException {
        var depths = new ArrayList<>(List.of(0, 0, 0));
        for (var point : process("A").points(queue)) depths.set(ENGINES.indexOf(point.engine()), point.depth());
        return depths;
    }
}
