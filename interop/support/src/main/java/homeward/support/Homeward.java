package homeward.support;

import static org.junit.jupiter.api.Assertions.assertAll;

import jakarta.jms.JMSException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Deque;
import java.util.Map;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.function.Executable;

/** For a static {@code @RegisterExtension} field: a broker for the class, and clients that end with each test. */
public final class Homeward implements BeforeAllCallback, AfterEachCallback, AfterAllCallback {
    private final String yaml;
    private final Map<String, String> environment;
    private final Deque<AutoCloseable> opened = new ConcurrentLinkedDeque<>();
    private final AtomicInteger names = new AtomicInteger();
    private Broker broker;

    public Homeward() {
        this("{}");
    }

    public Homeward(String yaml) {
        this(yaml, Map.of());
    }

    public Homeward(String yaml, Map<String, String> environment) {
        this.yaml = yaml;
        this.environment = environment;
    }

    public Broker broker() {
        return broker;
    }

    /** A name that no other test uses, and that the pattern {@code prefix.*} matches. */
    public String queue(String prefix) {
        return prefix + "." + names.incrementAndGet();
    }

    /** Each option is a URL parameter of Qpid JMS, such as {@code jms.prefetchPolicy.all=0}. */
    public JmsApp jms(String... options) throws JMSException {
        return jmsAt(broker.url() + (options.length == 0 ? "" : "?" + String.join("&", options)));
    }

    public JmsApp jmsAt(String url) throws JMSException {
        return closeAfterTest(new JmsApp(url));
    }

    public NodeClient node() {
        return closeAfterTest(new NodeClient(broker.url()));
    }

    public TcpRelay relay() throws IOException {
        return closeAfterTest(new TcpRelay(broker.port()));
    }

    public <T extends AutoCloseable> T closeAfterTest(T resource) {
        opened.push(resource);
        return resource;
    }

    @Override
    public void beforeAll(ExtensionContext context) throws Exception {
        broker = new Broker(yaml, environment);
    }

    @Override
    public void afterEach(ExtensionContext context) {
        var closings = new ArrayList<Executable>();
        while (!opened.isEmpty()) closings.add(opened.pop()::close);
        assertAll("closing the test's clients", closings);
    }

    @Override
    public void afterAll(ExtensionContext context) throws IOException {
        if (broker != null) broker.close();
    }
}
