package homeward.jms;

import static homeward.support.JmsApp.next;
import static org.assertj.core.api.Assertions.assertThat;

import homeward.support.Homeward;
import homeward.support.JmsApp;
import homeward.support.NodeClient.Handler;
import homeward.support.NodeClient;
import jakarta.jms.BytesMessage;
import jakarta.jms.DeliveryMode;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.ObjectMessage;
import jakarta.jms.StreamMessage;
import jakarta.jms.TemporaryQueue;
import jakarta.jms.TextMessage;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class MessagesTest {
    @RegisterExtension
    static final Homeward homeward = new Homeward();

    static final String TEXT = "grüße, 世界 🫖";
    static final byte[] BYTES = {0, 1, -1, 127, -128};
    static final Map<String, Object> VALUES = Map.of(
            "aBoolean", true,
            "aByte", (byte) -7,
            "aShort", (short) -300,
            "anInt", 70_000,
            "aLong", Long.MAX_VALUE,
            "aFloat", 1.5f,
            "aDouble", -2.25,
            "aString", TEXT);

    final String queue = homeward.queue("messages");
    JmsApp app;

    @BeforeEach
    void connect() throws Exception {
        app = homeward.jms();
    }

    @Test
    void a_message_without_a_body_stays_one() throws Exception {
        var received = passThrough(app.session.createMessage());

        assertThat(received).isNotInstanceOfAny(TextMessage.class, BytesMessage.class, ObjectMessage.class);
        assertThat(received.getBody(Object.class)).isNull();
    }

    @Test
    void a_text_message_passes_through() throws Exception {
        assertThat(((TextMessage) passThrough(app.text(TEXT))).getText()).isEqualTo(TEXT);
        assertThat(((TextMessage) passThrough(app.text(null))).getText()).isNull();
    }

    @Test
    void a_bytes_message_passes_through() throws Exception {
        assertThat(passThrough(bytesMessage(BYTES)).getBody(byte[].class)).isEqualTo(BYTES);
    }

    @Test
    void a_map_message_passes_through() throws Exception {
        var sent = app.session.createMapMessage();
        for (var entry : VALUES.entrySet()) sent.setObject(entry.getKey(), entry.getValue());

        assertThat((Object) passThrough(sent).getBody(Map.class)).isEqualTo(VALUES);
    }

    @Test
    void a_stream_message_passes_through() throws Exception {
        var values = List.of(true, 'x', (short) 3, 4L, TEXT, BYTES);
        var sent = app.session.createStreamMessage();
        for (var value : values) sent.writeObject(value);

        var received = (StreamMessage) passThrough(sent);

        for (var value : values) assertThat(received.readObject()).isEqualTo(value);
    }

    @Test
    void an_object_message_passes_through() throws Exception {
        var object = new ArrayList<>(List.of("tea", "milk"));

        var received = (ObjectMessage) passThrough(app.session.createObjectMessage(object));

        assertThat(received.getObject()).isEqualTo(object);
    }

    @Test
    void properties_keep_their_types() throws Exception {
        var received = passThrough(messageWithEveryTypeOfProperty());

        for (var name : VALUES.keySet()) assertThat(received.getObjectProperty(name)).isEqualTo(VALUES.get(name));
    }

    @Test
    void headers_pass_through() throws Exception {
        var sent = app.text(TEXT);
        sent.setJMSCorrelationID("order-1");
        sent.setJMSType("order");
        sent.setJMSReplyTo(app.session.createTemporaryQueue());
        sent.setStringProperty("JMSXGroupID", "customer-7");
        app.producer.setPriority(7);
        app.producer.setTimeToLive(600_000);

        var received = passThrough(sent);

        assertThat(headersOf(received)).isEqualTo(headersOf(sent));
        assertThat(received.getJMSReplyTo()).isInstanceOf(TemporaryQueue.class);
        assertThat(received.getJMSRedelivered()).isFalse();
    }

    @Test
    void a_message_of_many_megabytes_reaches_our_responder_and_comes_back() throws Exception {
        var bytes = new byte[12 << 20];
        new Random(1).nextBytes(bytes);
        homeward.node().respond(queue, Handler.ECHO, Map.of());
        var request = bytesMessage(bytes);
        request.setJMSReplyTo(app.session.createTemporaryQueue());

        app.send(queue, request);

        var reply = app.receive(request.getJMSReplyTo(), null);
        assertThat(Arrays.mismatch(reply.getBody(byte[].class), bytes)).isEqualTo(-1);
    }

    @Test
    void our_text_and_JSON_are_text_messages_and_our_bytes_a_bytes_message() throws Exception {
        var node = homeward.node();
        node.send(queue, TEXT, Map.of());
        node.send(queue, Map.of("sku", "tea"), Map.of());
        node.send(queue, BYTES, Map.of());

        var consumer = app.consumer(queue);
        assertThat(((TextMessage) next(consumer)).getText()).isEqualTo(TEXT);
        assertThat(((TextMessage) next(consumer)).getText()).isEqualTo("{\"sku\":\"tea\"}");
        assertThat(((BytesMessage) next(consumer)).getBody(byte[].class)).isEqualTo(BYTES);
    }

    @Test
    void our_options_are_JMS_headers_and_properties() throws Exception {
        var properties = Map.of("anInt", 7, "aLong", 1L << 40, "aDouble", 0.5, "aBoolean", true, "aString", TEXT);
        homeward.node().send(queue, TEXT, Map.of(
                "properties", properties, "correlationId", "order-1", "subject", "order", "priority", 8,
                "replyTo", "replies", "ttl", "10m"));

        var received = app.receive(queue);

        for (var name : properties.keySet()) {
            assertThat(received.getObjectProperty(name)).isEqualTo(properties.get(name));
        }
        assertThat(received.getJMSCorrelationID()).isEqualTo("order-1");
        assertThat(received.getJMSType()).isEqualTo("order");
        assertThat(received.getJMSPriority()).isEqualTo(8);
        assertThat(received.getJMSReplyTo()).isEqualTo(app.queue("replies"));
        assertThat(received.getJMSDeliveryMode()).isEqualTo(DeliveryMode.PERSISTENT);
        assertThat(received.getJMSExpiration() - received.getJMSTimestamp()).isBetween(590_000L, 610_000L);
    }

    @Test
    void our_client_reads_JMS_bodies_as_plain_values() throws Exception {
        var map = app.session.createMapMessage();
        map.setInt("tea", 2);
        var stream = app.session.createStreamMessage();
        stream.writeString("tea");
        stream.writeInt(2);
        var node = homeward.node();

        assertThat(passTo(node, app.text(TEXT)).body()).isEqualTo(TEXT);
        assertThat(passTo(node, bytesMessage(BYTES)).bytes()).isEqualTo(BYTES);
        assertThat(passTo(node, map).body()).isEqualTo(Map.of("tea", 2L));
        assertThat(passTo(node, stream).body()).isEqualTo(List.of("tea", 2L));
        assertThat(passTo(node, app.session.createMessage()).body()).isNull();
    }

    @Test
    void our_client_reads_JMS_headers_and_properties() throws Exception {
        var sent = messageWithEveryTypeOfProperty();
        sent.setJMSType("order");

        var received = passTo(homeward.node(), sent);

        assertThat(received.messageId()).isEqualTo(sent.getJMSMessageID());
        assertThat(received.subject()).isEqualTo("order");
        assertThat(received.persistent()).isTrue();
        assertThat(received.properties()).isEqualTo(Map.of(
                "aBoolean", true, "aByte", -7L, "aShort", -300L, "anInt", 70_000L, "aLong", Long.MAX_VALUE + "n",
                "aFloat", 1.5, "aDouble", -2.25, "aString", TEXT));
    }

    private Message passThrough(Message message) throws JMSException {
        app.send(queue, message);
        return app.receive(queue);
    }

    private NodeClient.Received passTo(NodeClient node, Message message) throws Exception {
        app.send(queue, message);
        return node.receive(queue, Map.of());
    }

    private Message bytesMessage(byte[] bytes) throws JMSException {
        var message = app.session.createBytesMessage();
        message.writeBytes(bytes);
        return message;
    }

    private Message messageWithEveryTypeOfProperty() throws JMSException {
        var message = app.session.createMessage();
        for (var entry : VALUES.entrySet()) message.setObjectProperty(entry.getKey(), entry.getValue());
        return message;
    }

    private static List<Object> headersOf(Message message) throws JMSException {
        return List.of(
                message.getJMSMessageID(), message.getJMSCorrelationID(), message.getJMSType(),
                message.getJMSDestination(), message.getJMSReplyTo(), message.getJMSDeliveryMode(),
                message.getJMSPriority(), message.getJMSTimestamp(), message.getJMSExpiration(),
                message.getStringProperty("JMSXGroupID"));
    }
}
