package homeward.jms;

import static homeward.support.JmsApp.textOf;

import homeward.support.JmsApp;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.QueueConnection;
import jakarta.jms.QueueRequestor;
import jakarta.jms.Session;
import java.util.Map;

/** The request/reply patterns, each as a JMS application writes it and as our client's options ask for it. */
enum Pattern {
    MESSAGE_ID,
    CORRELATION_ID,
    MIXED,
    /** With no correlation at all. */
    TEMPORARY_QUEUE;

    /** The two queues that a requestor and a responder have agreed on. */
    record Service(String requests, String replies) {}

    /** The order is both the request's text and, in the patterns that have one, its correlation id. */
    Message request(JmsApp app, Service service, String order) throws JMSException {
        var request = app.text(order);
        if (this == TEMPORARY_QUEUE) {
            var session = ((QueueConnection) app.connection).createQueueSession(false, Session.AUTO_ACKNOWLEDGE);
            var requestor = new QueueRequestor(session, app.queue(service.requests()));
            var reply = requestor.request(request);
            requestor.close();
            return reply;
        }
        var replies = app.queue(service.replies());
        if (this != MESSAGE_ID) request.setJMSCorrelationID(order);
        if (this != CORRELATION_ID) request.setJMSReplyTo(replies);
        app.send(service.requests(), request);
        return app.receive(replies, "JMSCorrelationID = '" + correlationIdFor(request) + "'");
    }

    /** Replies with "re: " and the request's text. */
    void respond(JmsApp app, Service service) throws JMSException {
        app.listen(service.requests(), (request, session) -> {
            var reply = session.createTextMessage("re: " + textOf(request));
            reply.setJMSCorrelationID(correlationIdFor(request));
            var to = this == CORRELATION_ID ? session.createQueue(service.replies()) : request.getJMSReplyTo();
            try (var producer = session.createProducer(to)) {
                producer.send(reply);
            }
        });
    }

    Map<String, ?> requestOptions(Service service, String order) {
        return switch (this) {
            case MESSAGE_ID -> Map.of("pattern", "message-id", "replyQueue", service.replies());
            case CORRELATION_ID ->
                Map.of("pattern", "correlation-id", "replyQueue", service.replies(), "correlationId", order);
            case MIXED -> Map.of("pattern", "mixed", "replyQueue", service.replies(), "correlationId", order);
            case TEMPORARY_QUEUE -> Map.of("pattern", "temporary-queue");
        };
    }

    Map<String, ?> respondOptions(Service service) {
        return this == CORRELATION_ID ? Map.of("replyQueue", service.replies()) : Map.of();
    }

    private String correlationIdFor(Message request) throws JMSException {
        return switch (this) {
            case MESSAGE_ID -> request.getJMSMessageID();
            case CORRELATION_ID, MIXED -> request.getJMSCorrelationID();
            case TEMPORARY_QUEUE -> null;
        };
    }
}
