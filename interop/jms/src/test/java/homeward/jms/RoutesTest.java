package homeward.jms;

import static homeward.support.JmsApp.next;
import static homeward.support.JmsApp.textOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import homeward.support.Background;
import homeward.support.Broker;
import homeward.support.Homeward;
import homeward.support.JmsApp;
import jakarta.jms.InvalidDestinationException;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.Session;
import jakarta.jms.TopicConnection;
import jakarta.jms.TopicRequestor;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Three engines in a chain, each a process: EMS-A, EMS-B, EMS-C. The global queues live on EMS-A. */
class RoutesTest {
    private static final String SHARED = """
            queues:
              queue.sample@EMS-A: { global: true }
              "routed.>@EMS-A": { global: true }
            topics:
              "news.>": { global: true }
            """;

    @RegisterExtension
    static final Homeward homeward = new Homeward("name: EMS-A\n" + SHARED);

    static Broker a;
    static Broker b;
    static Broker c;

    final String queue = homeward.queue("routed");

    @BeforeAll
    static void startTheOthers() throws Exception {
        a = homeward.broker();
        b = dialling("EMS-B", "EMS-A", a);
        c = dialling("EMS-C", "EMS-B", b);
        await().until(() -> a.reaches("EMS-C") && c.reaches("EMS-A"));
    }

    @AfterAll
    static void stopTheOthers() throws Exception {
        if (c != null) c.close();
        if (b != null) b.close();
    }

    @Test
    void a_reply_from_another_engine_reaches_the_temporary_queue_and_leaves_no_stand_in() throws Exception {
        answer(on(b), "queue.sample");
        var requestor = on(a);
        var replies = requestor.session.createTemporaryQueue();
        var request = requestor.text("tea");
        request.setJMSReplyTo(replies);
        requestor.send("queue.sample", request);

        assertThat(textOf(requestor.receive(replies, null))).isEqualTo("re: tea");
        assertThat(replies.getQueueName()).startsWith("$TMP$.EMS-A.");
        assertThat(a.queue(replies.getQueueName())).isPresent();
        assertThat(b.queue(replies.getQueueName())).isEmpty();
    }

    @Test
    void the_roles_can_be_swapped() throws Exception {
        assertEachIsAnswered(Pattern.TEMPORARY_QUEUE, b, a);
    }

    @Test
    void a_replier_may_be_two_hops_away() throws Exception {
        assertEachIsAnswered(Pattern.TEMPORARY_QUEUE, a, c);
    }

    @Test
    void a_requestor_may_be_two_hops_away() throws Exception {
        assertEachIsAnswered(Pattern.TEMPORARY_QUEUE, c, a);
    }

    @Test
    void a_named_reply_queue_with_selectors_needs_no_declaration() throws Exception {
        assertEachIsAnswered(Pattern.MESSAGE_ID, a, b);
    }

    @Test
    void a_named_reply_queue_works_when_neither_side_is_at_the_request_queue() throws Exception {
        assertEachIsAnswered(Pattern.MIXED, c, b);
    }

    @Test
    void a_topic_requestor_gets_its_reply_on_a_temporary_topic() throws Exception {
        var topic = homeward.queue("news");
        var replier = on(c);
        replier.listen(replier.topic(topic), RoutesTest::reply);
        var requestor = on(a);
        awaitInterest(requestor, replier);
        var session = ((TopicConnection) requestor.connection).createTopicSession(false, Session.AUTO_ACKNOWLEDGE);

        var reply = new TopicRequestor(session, requestor.topic(topic)).request(requestor.text("tea"));

        assertThat(textOf(reply)).isEqualTo("re: tea");
    }

    @Test
    void a_transacted_consumer_of_a_routed_queue_rolls_back_and_commits() throws Exception {
        on(a).send(queue, "one", "two");
        var session = on(b).connection.createSession(Session.SESSION_TRANSACTED);
        var consumer = session.createConsumer(session.createQueue(queue));
        assertThat(textOf(next(consumer))).isEqualTo("one");
        session.rollback();

        var again = next(consumer);
        assertThat(textOf(again)).isEqualTo("one");
        assertThat(again.getJMSRedelivered()).isTrue();
        session.commit();
        session.close();

        await().until(() -> a.depth(queue) == 1);
        assertThat(textOf(on(a).receive(queue))).isEqualTo("two");
    }

    @Test
    void a_browser_sees_a_routed_queue_and_takes_nothing() throws Exception {
        on(a).send(queue, "one", "two", "three");
        var app = on(c);
        var texts = new ArrayList<String>();

        try (var browser = app.session.createBrowser(app.queue(queue))) {
            for (var all = browser.getEnumeration(); all.hasMoreElements(); ) texts.add(textOf((Message) all.nextElement()));
        }

        assertThat(texts).containsExactly("one", "two", "three");
        assertThat(a.depth(queue)).isEqualTo(3);
    }

    @Test
    void receiveNoWait_finds_what_waits_on_a_routed_queue() throws Exception {
        var sender = on(a);
        sender.send(queue, "one", "two");
        assertThat(on(b).drain(queue)).containsExactly("one", "two");

        sender.send(queue, "three", "four");
        var withoutPrefetch = homeward.jmsAt(c.url() + "?jms.prefetchPolicy.all=0");
        assertThat(withoutPrefetch.drain(queue)).containsExactly("three", "four");
    }

    @Test
    void a_consumer_of_a_queue_that_is_not_global_is_told_so() throws Exception {
        var consumer = on(b).consumer("private@EMS-A");
        assertThatThrownBy(() -> next(consumer))
                .isInstanceOf(JMSException.class)
                .hasStackTraceContaining("\"private\" is not global on engine \"EMS-A\"");
    }

    @Test
    void a_send_to_an_unknown_engine_fails() throws Exception {
        var app = on(b);
        assertThatThrownBy(() -> app.send("orders@EMS-Z", "tea"))
                .isInstanceOf(InvalidDestinationException.class)
                .hasMessageContaining("unknown engine");
    }

    private void assertEachIsAnswered(Pattern pattern, Broker requestors, Broker replier) throws Exception {
        var service = new Pattern.Service(queue, homeward.queue("replies"));
        pattern.respond(on(replier), service);

        var replies = Background.all(
                List.of("tea", "coffee", "cocoa"), order -> textOf(pattern.request(on(requestors), service, order)));

        assertThat(replies).containsExactly("re: tea", "re: coffee", "re: cocoa");
    }

    /** An engine's subscriptions are announced together, so once a new one is known, so are those before it. */
    private static void awaitInterest(JmsApp publisher, JmsApp subscriber) throws JMSException {
        var probe = homeward.queue("news");
        try (var consumer = subscriber.session.createConsumer(subscriber.topic(probe))) {
            await().until(() -> {
                publisher.publish(probe, "anyone?");
                return consumer.receiveNoWait() != null;
            });
        }
    }

    private static void answer(JmsApp app, String queue) throws JMSException {
        app.listen(queue, RoutesTest::reply);
    }

    private static void reply(Message request, Session session) throws JMSException {
        try (var producer = session.createProducer(request.getJMSReplyTo())) {
            producer.send(session.createTextMessage("re: " + textOf(request)));
        }
    }

    private static JmsApp on(Broker broker) throws JMSException {
        return homeward.jmsAt(broker.url());
    }

    private static Broker dialling(String name, String otherName, Broker other) throws Exception {
        return new Broker("name: %s\nroutes:\n  %s: { url: \"%s\" }\n%s".formatted(name, otherName, other.url(), SHARED));
    }
}
