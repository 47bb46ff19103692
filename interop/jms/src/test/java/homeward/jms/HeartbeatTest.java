package homeward.jms;

import static homeward.support.JmsApp.next;
import static homeward.support.JmsApp.textOf;
import static org.assertj.core.api.Assertions.assertThat;

import homeward.support.Homeward;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class HeartbeatTest {
    @RegisterExtension
    static final Homeward homeward = new Homeward("idleTimeout: 2s");

    @Test
    void heartbeats_keep_an_idle_connection_open_at_both_ends() throws Exception {
        var queue = homeward.queue("idle");
        var app = homeward.jms("amqp.idleTimeout=2000");
        var consumer = app.consumer(queue);

        assertThat(consumer.receive(5000)).isNull();

        app.send(queue, "still here");
        assertThat(textOf(next(consumer))).isEqualTo("still here");
    }
}
