package homeward.jms;

import static homeward.support.JmsApp.drain;
import static homeward.support.JmsApp.next;
import static homeward.support.JmsApp.textOf;
import static org.assertj.core.api.Assertions.assertThat;

import homeward.support.Homeward;
import jakarta.jms.JMSException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class OrderingTest {
    @RegisterExtension
    static final Homeward homeward = new Homeward("""
            queues:
              "solo.*": { exclusive: true }
            """);

    final String queue = homeward.queue("work");

    @Test
    void each_group_stays_with_one_consumer_and_in_order() throws Exception {
        var first = homeward.jms().consumer(queue);
        var second = homeward.jms().consumer(queue);
        drain(second);

        sendInGroups("a1", "b1", "b2", "a2", "a3", "b3");

        assertThat(List.of(drain(first), drain(second)))
                .containsExactlyInAnyOrder(List.of("a1", "a2", "a3"), List.of("b1", "b2", "b3"));
    }

    @Test
    void a_group_moves_with_its_unread_messages_when_its_consumer_closes() throws Exception {
        var owner = homeward.jms().consumer(queue);
        sendInGroups("a1");
        next(owner);
        var heir = homeward.jms().consumer(queue);
        sendInGroups("a2", "a3");
        assertThat(drain(heir)).isEmpty();

        owner.close();
        sendInGroups("a4");

        assertThat(drain(heir)).containsExactly("a2", "a3", "a4");
    }

    @Test
    void an_exclusive_queue_feeds_one_consumer_and_then_the_next_in_order() throws Exception {
        var solo = homeward.queue("solo");
        var app = homeward.jms();
        var active = homeward.jms().consumer(solo);
        var standby = homeward.jms().consumer(solo);
        app.send(solo, "a", "b", "c");
        assertThat(textOf(next(active))).isEqualTo("a");
        assertThat(drain(standby)).isEmpty();

        active.close();
        app.send(solo, "d");

        assertThat(drain(standby)).containsExactly("b", "c", "d");
    }

    /** A text's first letter is its group. */
    private void sendInGroups(String... texts) throws JMSException {
        var app = homeward.jms();
        for (var text : texts) {
            var message = app.text(text);
            message.setStringProperty("JMSXGroupID", text.substring(0, 1));
            app.send(queue, message);
        }
    }
}
