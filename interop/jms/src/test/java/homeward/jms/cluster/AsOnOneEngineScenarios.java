package homeward.jms.cluster;

import static homeward.jms.cluster.Scenarios.take;
import static homeward.support.JmsApp.drain;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import homeward.support.Cluster;
import homeward.support.JmsApp;
import jakarta.jms.InvalidClientIDException;
import jakarta.jms.InvalidDestinationException;
import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What JMS promises of one broker, with the clients on different engines. */
interface AsOnOneEngineScenarios extends Scenarios {
    @Test
    default void each_subscriber_gets_one_copy_of_what_is_published_on_any_engine() throws Exception {
        var topic = unique("news");
        var subscribers = onEachEngine(app -> app.session.createConsumer(app.topic(topic)));

        for (var engine : Cluster.ENGINES) on(engine).publish(topic, engine);

        for (var subscriber : subscribers) {
            assertThat(take(subscriber, 3)).containsExactlyInAnyOrder("A", "B", "C");
            assertThat(drain(subscriber)).isEmpty();
        }
    }

    @Test
    default void a_durable_subscription_is_resumed_on_another_engine() throws Exception {
        var topic = unique("news");
        var clientId = "jms.clientID=" + unique("reader");
        var publisher = on("A");
        try (var before = on("B", clientId)) {
            var consumer = before.session.createDurableConsumer(before.topic(topic), "feed");
            publisher.publish(topic, "seen", "unseen");
            assertThat(take(consumer, 1)).containsExactly("seen");
        }
        publisher.publish(topic, "later");

        var after = on("C", clientId);
        var consumer = after.session.createDurableConsumer(after.topic(topic), "feed");

        assertThat(take(consumer, 2)).containsExactly("unseen", "later");
        assertThat(drain(consumer)).isEmpty();
    }

    @Test
    default void a_durable_subscription_is_ended_from_another_engine() throws Exception {
        var topic = unique("news");
        var clientId = "jms.clientID=" + unique("reader");
        try (var first = on("B", clientId)) {
            first.session.createDurableConsumer(first.topic(topic), "feed").close();
            first.publish(topic, "never read");
        }

        try (var second = on("C", clientId)) {
            second.session.unsubscribe("feed");
        }

        var third = on("A", clientId);
        assertThatThrownBy(() -> third.session.unsubscribe("feed")).isInstanceOf(InvalidDestinationException.class);
        assertThat(drain(third.session.createDurableConsumer(third.topic(topic), "feed"))).isEmpty();
    }

    @ParameterizedTest(name = "durable: {0}")
    @ValueSource(booleans = {false, true})
    default void the_members_of_a_shared_subscription_divide_its_messages(boolean durable) throws Exception {
        var topic = unique("news");
        var name = unique("pool");
        var members = onEachEngine(app -> durable
                ? app.session.createSharedDurableConsumer(app.topic(topic), name)
                : app.session.createSharedConsumer(app.topic(topic), name));
        var texts = IntStream.range(0, 30).mapToObj(i -> "item " + i).toArray(String[]::new);

        on("C").publish(topic, texts);

        var shares = sharesOf(members, texts.length);
        assertThat(shares).allSatisfy(share -> assertThat(share).isNotEmpty());
        assertThat(shares.stream().flatMap(List::stream)).containsExactlyInAnyOrder(texts);
    }

    @Test
    default void a_client_id_belongs_to_one_connection_in_the_whole_cluster() throws Exception {
        var clientId = "jms.clientID=" + unique("reader");
        var first = on("B", clientId);

        for (var engine : Cluster.ENGINES) {
            assertThatThrownBy(() -> on(engine, clientId)).as(engine).isInstanceOf(InvalidClientIDException.class);
        }

        first.close();
        on("C", clientId);
    }

    @Test
    default void an_exclusive_queue_feeds_one_consumer_and_then_the_next_in_order() throws Exception {
        var solo = unique("solo");
        var active = on("C").consumer(solo);
        var sender = on("A");
        sender.send(solo, "a");
        assertThat(take(active, 1)).containsExactly("a");
        var standby = on("B").consumer(solo);
        sender.send(solo, "b", "c");
        assertThat(drain(standby)).isEmpty();

        active.close();
        sender.send(solo, "d");

        assertThat(take(standby, 3)).containsExactly("b", "c", "d");
    }

    @Test
    default void a_message_group_keeps_to_one_consumer_wherever_its_producers_are() throws Exception {
        var queue = unique("grouped");
        var consumers = onEachEngine(app -> app.consumer(queue));
        var groups = List.of("x", "y", "z");

        for (var engine : Cluster.ENGINES) {
            var producer = on(engine);
            for (var group : groups) {
                for (int number = 1; number <= 2; number++) {
                    var message = producer.text(group + engine + number);
                    message.setStringProperty("JMSXGroupID", group);
                    producer.send(queue, message);
                }
            }
        }

        var shares = sharesOf(consumers, 18);
        for (var group : groups) {
            assertThat(shares).filteredOn(share -> share.stream().anyMatch(text -> text.startsWith(group)))
                    .singleElement()
                    .satisfies(share -> Cluster.ENGINES.forEach(engine ->
                            assertThat(share).containsSubsequence(group + engine + 1, group + engine + 2)));
        }
    }

    interface Subscribing {
        MessageConsumer on(JmsApp app) throws JMSException;
    }

    private List<MessageConsumer> onEachEngine(Subscribing subscribing) throws JMSException {
        var consumers = new ArrayList<MessageConsumer>();
        for (var engine : Cluster.ENGINES) consumers.add(subscribing.on(on(engine)));
        return consumers;
    }

    /** What each consumer gets, once they have that many between them. */
    private static List<List<String>> sharesOf(List<MessageConsumer> consumers, int total) {
        var shares = consumers.stream().<List<String>>map(consumer -> new ArrayList<>()).toList();
        await().untilAsserted(() -> {
            for (int i = 0; i < consumers.size(); i++) shares.get(i).addAll(drain(consumers.get(i)));
            assertThat(shares.stream().flatMap(List::stream)).hasSize(total);
        });
        return shares;
    }
}
