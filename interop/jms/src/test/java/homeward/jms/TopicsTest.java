package homeward.jms;

import static homeward.support.JmsApp.drain;
import static homeward.support.JmsApp.next;
import static homeward.support.JmsApp.textOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import homeward.support.Homeward;
import homeward.support.NodeClient.Handler;
import jakarta.jms.InvalidDestinationException;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.TopicRequestor;
import jakarta.jms.TopicSession;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TopicsTest {
    @RegisterExtension
    static final Homeward homeward = new Homeward();

    final String topic = homeward.queue("news");

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            prices.tea     | prices.tea
            prices.*       | prices.tea prices.milk
            prices.>       | prices.tea prices.milk prices.tea.green
            *.tea          | prices.tea stock.tea
            prices.*.green | prices.tea.green
            >              | prices prices.tea prices.milk prices.tea.green stock.tea
            """)
    void a_wildcard_subscriber_gets_the_topics_that_match(String pattern, String matches) throws Exception {
        var app = homeward.jms();
        var subscriber = app.session.createConsumer(app.topic(pattern));

        for (var name : List.of("prices", "prices.tea", "prices.milk", "prices.tea.green", "stock.tea")) {
            app.publish(name, name);
        }

        assertThat(drain(subscriber)).containsExactly(matches.split(" "));
    }

    @Test
    void a_wildcard_subscriber_sees_where_a_message_was_published() throws Exception {
        var app = homeward.jms();
        var subscriber = app.session.createConsumer(app.topic(topic + ".*"));

        homeward.node().publish(topic + ".tea", "from our client");

        assertThat(next(subscriber).getJMSDestination()).isEqualTo(app.topic(topic + ".tea"));
    }

    @Test
    void a_wildcard_cannot_be_published_to() throws Exception {
        var app = homeward.jms();

        assertThatThrownBy(() -> app.publish("prices.*", "?")).isInstanceOf(InvalidDestinationException.class);
    }

    @Test
    void a_queue_and_a_topic_of_one_name_are_separate() throws Exception {
        var app = homeward.jms();
        var subscriber = app.session.createConsumer(app.topic(topic));

        app.send(topic, "queued");
        app.publish(topic, "published");

        assertThat(drain(subscriber)).containsExactly("published");
        assertThat(app.drain(topic)).containsExactly("queued");
    }

    @Test
    void a_TopicRequestor_is_answered_by_a_JMS_subscriber() throws Exception {
        answerAs("java");

        assertThat(askTheTopic("tea")).isEqualTo("java: tea");
    }

    @Test
    void a_TopicRequestor_is_answered_by_our_responder() throws Exception {
        homeward.node().respond("topic://" + topic, Handler.ANSWER, Map.of());

        assertThat(askTheTopic("tea")).isEqualTo("re: tea");
    }

    @Test
    void our_requestMany_gathers_a_reply_from_each_JMS_subscriber() throws Exception {
        for (var name : List.of("north", "south", "west")) answerAs(name);

        assertThat(homeward.node().requestMany(topic, "tea", Map.of("count", 3)))
                .containsExactlyInAnyOrder("north: tea", "south: tea", "west: tea");
    }

    @Test
    void a_JMS_requestor_reads_a_streamed_reply_up_to_its_end_mark() throws Exception {
        var queue = homeward.queue("words");
        homeward.node().respond(queue, Handler.WORDS, Map.of());
        var app = homeward.jms();
        var request = app.text("one two three");
        request.setJMSReplyTo(app.session.createTemporaryQueue());
        var replies = app.session.createConsumer(request.getJMSReplyTo());

        app.send(queue, request);

        var parts = new ArrayList<String>();
        for (Message part; !(part = next(replies)).getStringProperty("HomewardStream").equals("end"); ) {
            assertThat(part.getJMSCorrelationID()).isEqualTo(request.getJMSMessageID());
            parts.add(part.getIntProperty("JMSXGroupSeq") + " " + textOf(part));
        }
        assertThat(parts).containsExactly("1 one", "2 two", "3 three");
    }

    private String askTheTopic(String question) throws JMSException {
        var app = homeward.jms();
        var requestor = new TopicRequestor((TopicSession) app.session, app.topic(topic));
        return textOf(requestor.request(app.text(question)));
    }

    private void answerAs(String name) throws JMSException {
        var app = homeward.jms();
        app.listen(app.topic(topic), (request, session) -> {
            var reply = session.createTextMessage(name + ": " + textOf(request));
            reply.setJMSCorrelationID(request.getJMSMessageID());
            session.createProducer(request.getJMSReplyTo()).send(reply);
        });
    }
}
