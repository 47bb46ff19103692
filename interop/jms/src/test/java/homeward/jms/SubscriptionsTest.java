package homeward.jms;

import static homeward.support.JmsApp.drain;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import homeward.support.Background;
import homeward.support.Homeward;
import homeward.support.JmsApp;
import jakarta.jms.InvalidClientIDException;
import jakarta.jms.InvalidDestinationException;
import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import java.time.Duration;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SubscriptionsTest {
    @RegisterExtension
    static final Homeward homeward = new Homeward();

    final String topic = homeward.queue("news");
    final String name = homeward.queue("reader");

    @ParameterizedTest(name = "shared: {0}, crash: {1}")
    @CsvSource({"false, false", "false, true", "true, false", "true, true"})
    void a_durable_subscription_keeps_its_messages_wildcard_and_selector_through_a_restart(
            boolean shared, boolean crash) throws Exception {
        try (var before = reader(shared)) {
            subscribe(before, shared).close();
            publishTwo(before, "before");
        }

        if (crash) homeward.broker().crashAndRestart();
        else homeward.broker().restart();

        var after = reader(shared);
        publishTwo(after, "after");
        assertThat(drain(subscribe(after, shared))).containsExactly("before", "after");
    }

    @Test
    void an_unsubscribed_subscription_stays_gone_after_a_crash() throws Exception {
        var before = reader(false);
        subscribe(before, false).close();
        publishTwo(before, "unread");
        before.session.unsubscribe(name);

        homeward.broker().crashAndRestart();

        var after = reader(false);
        assertThatThrownBy(() -> after.session.unsubscribe(name)).isInstanceOf(InvalidDestinationException.class);
        assertThat(drain(subscribe(after, false))).isEmpty();
    }

    @Test
    void a_subscription_that_another_connection_reads_cannot_be_removed() throws Exception {
        var consumer = subscribe(reader(true), true);
        var other = reader(true);

        assertThatThrownBy(() -> other.session.unsubscribe(name))
                .isInstanceOf(JMSException.class)
                .hasMessageContaining("still has a consumer");

        publishTwo(other, "still here");
        assertThat(drain(consumer)).containsExactly("still here");
    }

    @ParameterizedTest(name = "durable: {0}")
    @ValueSource(booleans = {false, true})
    void JMS_and_our_client_split_the_messages_of_one_shared_subscription(boolean durable) throws Exception {
        var app = homeward.jms();
        var consumer = durable
                ? app.session.createSharedDurableConsumer(app.topic(topic), name)
                : app.session.createSharedConsumer(app.topic(topic), name);
        var node = homeward.node();
        node.subscribe(topic, Map.of("name", name, "shared", true, "durable", durable));
        var texts = IntStream.range(0, 20).mapToObj(i -> "item " + i).toArray(String[]::new);

        app.publish(topic, texts);

        var inJava = drain(consumer);
        await().until(() -> inJava.size() + node.heard().size() >= texts.length);
        assertThat(inJava).isNotEmpty().hasSizeLessThan(texts.length);
        assertThat(Stream.concat(inJava.stream(), node.heard().stream())).containsExactlyInAnyOrder((Object[]) texts);
    }

    @Test
    void a_client_id_belongs_to_one_connection_at_a_time() throws Exception {
        var first = reader(false);

        assertThatThrownBy(() -> reader(false)).isInstanceOf(InvalidClientIDException.class);

        first.close();
        reader(false);
    }

    @Test
    void failover_waits_for_a_client_id_to_become_free() throws Exception {
        var first = reader(false);
        var second = Background.run(() ->
                homeward.jmsAt("failover:(" + homeward.broker().url() + ")?jms.clientID=" + name));
        await().during(Duration.ofMillis(300)).until(() -> !second.isDone());

        first.close();

        assertThat(second.get().connection.getClientID()).isEqualTo(name);
    }

    private JmsApp reader(boolean shared) throws JMSException {
        return shared ? homeward.jms() : homeward.jms("jms.clientID=" + name);
    }

    private MessageConsumer subscribe(JmsApp app, boolean shared) throws JMSException {
        var topics = app.topic(topic + ".*");
        return shared
                ? app.session.createSharedDurableConsumer(topics, name, "wanted")
                : app.session.createDurableConsumer(topics, name, "wanted", false);
    }

    /** The selector leaves out the first. */
    private void publishTwo(JmsApp app, String text) throws JMSException {
        app.publish(topic + ".local", "unwanted");
        var message = app.text(text);
        message.setBooleanProperty("wanted", true);
        app.producer.send(app.topic(topic + ".local"), message);
    }
}
