package homeward.jms.cluster;

import static homeward.jms.cluster.Scenarios.answer;
import static homeward.jms.cluster.Scenarios.ask;
import static homeward.jms.cluster.Scenarios.engineOf;
import static homeward.support.JmsApp.drain;
import static homeward.support.JmsApp.next;
import static homeward.support.JmsApp.textOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import homeward.support.Background;
import homeward.support.Cluster;
import homeward.support.JmsApp;
import jakarta.jms.JMSException;
import jakarta.jms.Session;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.Test;

/** Clients on a `failover:` URL that change engines. */
interface MovingScenarios extends Scenarios {
    default JmsApp instanceOn(String engine, String application) throws JMSException {
        return cluster().failoverFrom(engine, "jms.clientID=" + unique(application));
    }

    /** The race that IBM documents for MQ's uniform clusters. */
    @Test
    default void a_request_that_was_built_before_a_move_and_sent_after_it_gets_its_reply() throws Exception {
        var quotes = unique("quotes");
        var requestor = instanceOn("B", "shop");
        var replyTo = requestor.session.createTemporaryQueue();
        var address = replyTo.getQueueName();
        var replies = requestor.session.createConsumer(replyTo);
        var request = requestor.text("tea");
        request.setJMSReplyTo(replyTo);

        cluster().empty("B");
        requestor.send(quotes, request);

        var responder = on("C");
        answer(responder, responder.receive(quotes));
        assertThat(textOf(next(replies))).isEqualTo("re: tea");
        assertThat(engineOf(requestor)).isIn("A", "C");
        assertThat(replyTo.getQueueName()).isEqualTo(address);
    }

    @Test
    default void nine_instances_on_one_engine_spread_within_ten_seconds() throws Exception {
        for (int i = 0; i < 9; i++) instanceOn("A", "shop");

        await().atMost(Duration.ofSeconds(10))
                .untilAsserted(() -> assertThat(cluster().spread("shop")).containsExactly(3, 3, 3));
    }

    @Test
    default void a_transacted_responder_is_moved_without_a_rollback_or_a_duplicate() throws Exception {
        var quotes = unique("quotes");
        var responder = instanceOn("A", "worker");
        var moves = Moves.of(responder);
        var executed = new ConcurrentLinkedQueue<String>();
        var mishaps = new ConcurrentLinkedQueue<Object>();
        var session = responder.connection.createSession(Session.SESSION_TRANSACTED);
        var producer = session.createProducer(null);
        session.createConsumer(session.createQueue(quotes)).setMessageListener(request -> {
            try {
                executed.add(textOf(request));
                if (request.getJMSRedelivered()) mishaps.add("redelivered: " + textOf(request));
                producer.send(request.getJMSReplyTo(), session.createTextMessage(textOf(request)));
                session.commit();
            } catch (JMSException e) {
                mishaps.add(e);
            }
        });
        var moving = Background.run(() -> {
            for (int turn = 0; moves.get() < 6; turn++) cluster().empty(Cluster.ENGINES.get(turn % 3));
            return null;
        });

        // Several requests are open at a time, so that the responder is never idle.
        var requestor = on("C");
        var replyTo = requestor.session.createTemporaryQueue();
        var replies = requestor.session.createConsumer(replyTo);
        List<String> asked = new ArrayList<>(), answered = new ArrayList<>();
        while (!moving.isDone()) {
            asked.add("order " + asked.size());
            ask(requestor, quotes, replyTo, asked.get(asked.size() - 1));
            if (asked.size() > 10) answered.add(textOf(next(replies)));
        }
        moving.get();
        while (answered.size() < asked.size()) answered.add(textOf(next(replies)));

        assertThat(mishaps).isEmpty();
        assertThat(executed).containsExactlyInAnyOrderElementsOf(asked);
        assertThat(answered).containsExactlyInAnyOrderElementsOf(asked);
        assertThat(drain(replies)).isEmpty();
    }

    /** Its first engine still takes the old connection for a live one, and sends the reply down it. */
    @Test
    default void a_requestor_whose_network_freezes_gets_its_reply_on_another_engine() throws Exception {
        var quotes = unique("quotes");
        var relay = cluster().relayTo("A");
        var requestor = cluster().jmsAt("failover:(" + relay.url() + "," + cluster().url("C") + ")"
                + "?failover.maxReconnectDelay=500&failover.amqpOpenServerListAction=IGNORE"
                + "&failover.nested.amqp.idleTimeout=2000");
        assertThat(engineOf(requestor)).isEqualTo("A");
        var replyTo = requestor.session.createTemporaryQueue();
        var replies = requestor.session.createConsumer(replyTo);
        ask(requestor, quotes, replyTo, "tea");
        var responder = on("B");
        var request = responder.receive(quotes);

        relay.freeze();
        answer(responder, request);

        assertThat(textOf(next(replies))).isEqualTo("re: tea");
        assertThat(engineOf(requestor)).isEqualTo("C");
        assertThat(drain(replies)).isEmpty();
    }
}
