package homeward.jms;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import homeward.support.Background;
import homeward.support.Homeward;
import homeward.support.JmsApp;
import jakarta.jms.DeliveryMode;
import jakarta.jms.JMSException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class PersistenceTest {
    @RegisterExtension
    static final Homeward homeward = new Homeward();

    final String queue = homeward.queue("orders");

    @Test
    void only_unconsumed_persistent_messages_survive_a_crash() throws Exception {
        var before = homeward.jms("jms.forceSyncSend=true");
        before.send(queue, "consumed", "kept");
        before.receive(queue);
        before.producer.setDeliveryMode(DeliveryMode.NON_PERSISTENT);
        before.send(queue, "not stored");
        // Its confirmation means that the acknowledgement before it is on disk too.
        before.producer.send(before.queue(queue), before.text("urgent"), DeliveryMode.PERSISTENT, 9, 0);

        homeward.broker().crashAndRestart();

        assertThat(homeward.jms().drain(queue)).containsExactly("urgent", "kept");
    }

    @Test
    void every_send_that_returned_survives_repeated_crashes_under_load() throws Exception {
        var confirmed = new CopyOnWriteArrayList<String>();

        for (int crash = 1; crash <= 3; crash++) {
            int enough = confirmed.size() + 200;
            var senders = new ArrayList<Future<?>>();
            for (int i = 0; i < 4; i++) senders.add(sendUntilItFails(homeward.jms(), crash + "-" + i, confirmed));
            await().atMost(Duration.ofSeconds(30)).until(() -> confirmed.size() >= enough);
            homeward.broker().crashAndRestart();
            for (var sender : senders) assertThatThrownBy(sender::get).hasCauseInstanceOf(JMSException.class);
        }

        assertThat(homeward.jms().drain(queue)).doesNotHaveDuplicates().containsAll(confirmed);
    }

    private Future<?> sendUntilItFails(JmsApp app, String sender, List<String> confirmed) {
        return Background.run(() -> {
            for (int i = 0; ; i++) {
                app.send(queue, sender + "-" + i);
                confirmed.add(sender + "-" + i);
            }
        });
    }
}
