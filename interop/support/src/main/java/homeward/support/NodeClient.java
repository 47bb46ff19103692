package homeward.support;

import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicInteger;

/** Homeward's own client, in a process. Options are those of its TypeScript API. Safe for concurrent calls. */
public final class NodeClient implements AutoCloseable {
    public enum Handler {
        /** Replies with "re: " and the request's text. */
        ANSWER,
        ECHO,
        /** Replies with the request's body and its properties. */
        MIRROR,
        /** Replies with a Map, whose "sku" is the request's text. */
        MAP,
        FAIL,
        /** As ANSWER, but throws at a text that starts with "throw", and holds a "slow" one until {@link #finish}. */
        SCRIPTED,
        /** Streams the request's words. */
        WORDS
    }

    /** Whole numbers are Longs. A bigint is text that ends in "n". */
    public record Received(
            Object body,
            String messageId,
            String correlationId,
            String replyTo,
            String subject,
            Map<String, Object> properties,
            Map<String, Object> annotations,
            int priority,
            boolean persistent) {

        public byte[] bytes() {
            return Base64.getDecoder().decode((String) ((Map<?, ?>) body).get("$bytes"));
        }
    }

    /** A HomewardError. Its message starts with the code. */
    public static final class Failure extends RuntimeException {
        Failure(String message) {
            super(message);
        }
    }

    private record Call(int id, String operation, String address, Object body, String handler, Object options) {}

    private record Answer(int id, Received result, Map<String, String> error) {}

    private final NodeProcess process;
    private final CompletableFuture<Answer> ended;
    private final Map<Integer, CompletableFuture<Answer>> waiting = new ConcurrentHashMap<>();
    private final AtomicInteger ids = new AtomicInteger();

    /** The broker's URL, and perhaps the name of an application. */
    NodeClient(String... arguments) {
        process = new NodeProcess("interop/support/src/main/node/client.mjs", List.of(arguments), Map.of());
        ended = process.onOutput(Answer.class, answer -> waiting.remove(answer.id()).complete(answer))
                .thenApply(none -> {
                    throw new IllegalStateException("the client's process ended");
                });
    }

    public Received request(String address, Object body, Map<String, ?> options) throws Exception {
        return call("request", address, body, null, options);
    }

    public void respond(String address, Handler handler, Map<String, ?> options) throws Exception {
        call("respond", address, null, handler.name().toLowerCase(Locale.ROOT), options);
    }

    public void send(String address, Object body, Map<String, ?> options) throws Exception {
        call("send", address, body, null, options);
    }

    public Received receive(String address, Map<String, ?> options) throws Exception {
        return call("receive", address, null, null, options);
    }

    /** The bodies of the replies. */
    public List<Object> requestMany(String topic, Object body, Map<String, ?> options) throws Exception {
        return bodies(call("requestMany", topic, body, null, options));
    }

    public void publish(String topic, Object body) throws Exception {
        call("publish", topic, body, null, Map.of());
    }

    /** What it is given shows in {@link #heard}. */
    public void subscribe(String topic, Map<String, ?> options) throws Exception {
        call("subscribe", topic, null, null, options);
    }

    public List<Object> heard() throws Exception {
        return bodies(call("heard", null, null, null, Map.of()));
    }

    /** The requests' texts, once for each run of a SCRIPTED handler. */
    public List<Object> handled() throws Exception {
        return bodies(call("handled", null, null, null, Map.of()));
    }

    public void finish(String slowRequest) throws Exception {
        call("finish", null, slowRequest, null, Map.of());
    }

    public long reconnects() throws Exception {
        return (Long) call("reconnects", null, null, null, Map.of()).body();
    }

    private static List<Object> bodies(Received list) {
        return List.copyOf((List<?>) list.body());
    }

    @Override
    public void close() {
        process.kill();
    }

    private Received call(String operation, String address, Object body, String handler, Map<String, ?> options)
            throws InterruptedException, ExecutionException {
        int id = ids.incrementAndGet();
        var answered = new CompletableFuture<Answer>();
        waiting.put(id, answered);
        var json = body instanceof byte[] bytes ? Map.of("$bytes", Base64.getEncoder().encodeToString(bytes)) : body;
        process.write(new Call(id, operation, address, json, handler, options));
        var answer = answered.applyToEither(ended, first -> first).get();
        var error = answer.error();
        if (error != null) throw new Failure(error.get("code") + ": " + error.get("message"));
        return answer.result();
    }
}
