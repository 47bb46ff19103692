package homeward.support;

import static org.junit.jupiter.api.Assertions.assertAll;

import jakarta.jms.JMSException;
import java.util.ArrayList;
import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.function.Executable;

/** Keeps apart the tests that share a broker or a cluster: each has its own names, and its clients end with it. */
public abstract class Clients implements AfterEachCallback {
    private final Deque<AutoCloseable> opened = new ConcurrentLinkedDeque<>();
    private final AtomicInteger names = new AtomicInteger();

    /** A name that no other test uses, and that the pattern {@code prefix.*} matches. */
    public String queue(String prefix) {
        return prefix + "." + names.incrementAndGet();
    }

    public JmsApp jmsAt(String url) throws JMSException {
        return closeAfterTest(new JmsApp(url));
    }

    public NodeClient nodeAt(String url) {
        return closeAfterTest(new NodeClient(url));
    }

    /** An instance of the application, which the cluster may move. */
    public NodeClient nodeAt(String url, String application) {
        return closeAfterTest(new NodeClient(url, application));
    }

    public <T extends AutoCloseable> T closeAfterTest(T resource) {
        opened.push(resource);
        return resource;
    }

    @Override
    public void afterEach(ExtensionContext context) {
        var closings = new ArrayList<Executable>();
        while (!opened.isEmpty()) closings.add(opened.pop()::close);
        assertAll("closing the test's clients", closings);
    }
}
