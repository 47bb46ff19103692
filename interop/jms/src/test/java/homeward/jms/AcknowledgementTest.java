package homeward.jms;

import static homeward.support.JmsApp.next;
import static homeward.support.JmsApp.textOf;
import static org.assertj.core.api.Assertions.assertThat;

import homeward.support.Homeward;
import homeward.support.JmsApp;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.Session;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AcknowledgementTest {
    @RegisterExtension
    static final Homeward homeward = new Homeward();

    /** Qpid JMS's own modes. */
    static final int NO_ACKNOWLEDGE = 100;
    static final int INDIVIDUAL_ACKNOWLEDGE = 101;

    final String queue = homeward.queue("work");
    JmsApp app;

    @BeforeEach
    void sendThree() throws Exception {
        app = homeward.jms("jms.prefetchPolicy.all=0");
        app.send(queue, "a", "b", "c");
    }

    @ParameterizedTest
    @ValueSource(ints = {Session.AUTO_ACKNOWLEDGE, Session.DUPS_OK_ACKNOWLEDGE, NO_ACKNOWLEDGE})
    void receiving_is_enough_in_mode(int mode) throws Exception {
        try (var session = app.connection.createSession(mode)) {
            receive(session, 2);
        }

        assertThat(app.drain(queue)).containsExactly("c");
    }

    @Test
    void a_client_acknowledgement_covers_all_that_the_session_has_received() throws Exception {
        try (var session = app.connection.createSession(Session.CLIENT_ACKNOWLEDGE)) {
            receive(session, 2).get(0).acknowledge();
            receive(session, 1);
        }

        assertThat(app.drain(queue)).containsExactly("c");
    }

    @Test
    void an_individual_acknowledgement_covers_one_message() throws Exception {
        try (var session = app.connection.createSession(INDIVIDUAL_ACKNOWLEDGE)) {
            receive(session, 3).get(1).acknowledge();
        }

        assertThat(app.drain(queue)).containsExactly("a", "c");
    }

    @Test
    void recovering_repeats_what_was_not_acknowledged_in_order() throws Exception {
        var session = app.connection.createSession(Session.CLIENT_ACKNOWLEDGE);
        var consumer = session.createConsumer(app.queue(queue));
        next(consumer).acknowledge();
        next(consumer);

        session.recover();

        var again = next(consumer);
        assertThat(again.getJMSRedelivered()).isTrue();
        assertThat(List.of(textOf(again), textOf(next(consumer)))).containsExactly("b", "c");
    }

    private List<Message> receive(Session session, int count) throws JMSException {
        var consumer = session.createConsumer(app.queue(queue));
        var messages = new ArrayList<Message>();
        while (messages.size() < count) messages.add(next(consumer));
        return messages;
    }
}
