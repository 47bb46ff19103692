package homeward.jms.cluster;

import static homeward.support.JmsApp.next;
import static homeward.support.JmsApp.textOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import homeward.support.Cluster;
import homeward.support.JmsApp;
import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import java.util.ArrayList;
import java.util.List;

/** What the scenarios share. They are interfaces, so that one class can run them all on one cluster of either kind. */
interface Scenarios {
    String DEFINITIONS = """
            queues:
              "ungathered.*": { gather: false }
              "scoped.*": { scope: local }
              "scopedElsewhere.*": { scope: local, engines: [B, C] }
              "solo.*": { exclusive: true }
              replies: { scope: local }
            aliases:
              pinned: { queue: ungathered.aliased, engines: [C] }
              pinnedForLater: { queue: ungathered.later, engines: [A] }
            applications:
              shop: { clientId: "shop*" }
              worker: { clientId: "worker*", type: simple }
              hasty: { clientId: "hasty*", type: simple }
            """;

    Cluster cluster();

    default JmsApp on(String engine, String... options) throws JMSException {
        return cluster().on(engine, options);
    }

    default String unique(String prefix) {
        return cluster().queue(prefix);
    }

    /** Of the points on A, B and C. */
    default void awaitDepths(String queue, Integer... depths) {
        await().untilAsserted(() -> assertThat(cluster().depths(queue)).as(queue).containsExactly(depths));
    }

    /** The requestor asks for tea, and a responder on B gets the request, which is returned, and replies. */
    default Message askAndAnswer(JmsApp requestor, Destination replyTo) throws JMSException {
        var quotes = unique("quotes");
        ask(requestor, quotes, replyTo, "tea");
        var responder = on("B");
        return answer(responder, responder.receive(quotes));
    }

    /** Returns the selector for the reply. */
    static String ask(JmsApp requestor, String queue, Destination replyTo, String order) throws JMSException {
        var request = requestor.text(order);
        request.setJMSReplyTo(replyTo);
        requestor.send(queue, request);
        return "JMSCorrelationID = '" + request.getJMSMessageID() + "'";
    }

    static Message answer(JmsApp responder, Message request) throws JMSException {
        var reply = responder.text("re: " + textOf(request));
        reply.setJMSCorrelationID(request.getJMSMessageID());
        responder.producer.send(request.getJMSReplyTo(), reply);
        return request;
    }

    static List<String> take(MessageConsumer consumer, int count) throws JMSException {
        var texts = new ArrayList<String>();
        while (texts.size() < count) texts.add(textOf(next(consumer)));
        return texts;
    }

    /** JMS has no call for this, but the name of a temporary queue is `$TMP$.engine.opaque`. */
    static String engineOf(JmsApp app) throws JMSException {
        var probe = app.session.createTemporaryQueue();
        var engine = probe.getQueueName().split("\\.")[1];
        probe.delete();
        return engine;
    }
}
