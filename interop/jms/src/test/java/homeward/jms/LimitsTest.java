package homeward.jms;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import homeward.support.Homeward;
import jakarta.jms.ResourceAllocationException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class LimitsTest {
    private static final int BEYOND_EACH_LIMIT = 11;

    @RegisterExtension
    static final Homeward homeward = new Homeward("""
            maxConnections: 10
            maxSessions: 10
            maxLinks: 10
            maxTemporaryQueues: 2
            maxSelectorDepth: 1
            """);

    interface Attempt {
        void run() throws Exception;
    }

    @Test
    void a_connection_too_many_is_refused() {
        assertRefusedFor("maxConnections: 10", homeward::jms);
    }

    @Test
    void a_temporary_queue_too_many_is_refused() throws Exception {
        assertRefusedFor("maxTemporaryQueues: 2", homeward.jms().session::createTemporaryQueue);
    }

    @Test
    void a_consumer_too_many_is_refused_and_its_connection_goes_on() throws Exception {
        var app = homeward.jms();
        app.send("kept", "before");

        assertRefusedFor("maxLinks: 10", () -> app.session.createConsumer(app.session.createQueue("idle")));

        app.send("kept", "after");
        assertThat(homeward.jms().drain("kept")).containsExactly("before", "after");
    }

    @Test
    void a_session_too_many_is_closed_with_the_reason() throws Exception {
        var app = homeward.jms();
        for (int count = 2; count < 10; count++) app.connection.createSession();

        // The refusal follows the session's begin, so it may reach either call.
        assertThatThrownBy(() -> {
                    var extra = app.connection.createSession();
                    await().until(() -> extra.createTextMessage() == null);
                })
                .hasStackTraceContaining("maxSessions: 10");
    }

    @Test
    void a_selector_that_is_too_deep_is_refused() throws Exception {
        var session = homeward.jms().session;

        assertThatThrownBy(() -> session.createConsumer(session.createQueue("idle"), "((a = 1))"))
                .hasMessageContaining("maxSelectorDepth");
    }

    private static void assertRefusedFor(String setting, Attempt attempt) {
        assertThatThrownBy(() -> {
                    for (int count = 0; count < BEYOND_EACH_LIMIT; count++) attempt.run();
                })
                .isInstanceOf(ResourceAllocationException.class)
                .hasMessageContaining(setting);
    }
}
