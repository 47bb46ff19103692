package homeward.jms.cluster;

import static homeward.jms.cluster.Scenarios.answer;
import static homeward.support.JmsApp.textOf;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import homeward.support.Background;
import homeward.support.Cluster;
import homeward.support.JmsApp;
import homeward.support.NatsCluster;
import homeward.support.NodeClient;
import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A cluster grows and shrinks while Qpid JMS and Homeward's client keep it busy. */
@Tag("nats")
@Timeout(value = 10, unit = MINUTES)
class ResizingTest {
    private static final Duration CALL_TIMEOUT = Duration.ofSeconds(60);
    private static final Duration WAIT_LIMIT = Duration.ofSeconds(60);
    private static final int REQUESTORS = 6;
    private static final int BETWEEN_STEPS = 10;

    @RegisterExtension
    static final NatsCluster cluster = new NatsCluster(Scenarios.DEFINITIONS);

    private final List<Routine> routines = new ArrayList<>();
    private final Queue<String> answered = new ConcurrentLinkedQueue<>();

    @Test
    void from_three_processes_to_five_to_two_no_call_fails_and_every_message_comes_once() throws Exception {
        var load = new Load(cluster, CALL_TIMEOUT, n -> 0, REQUESTORS);
        var worker = client("B", "worker");
        worker.listen("prices", (request, session) -> {
            answered.add(textOf(request));
            answer(worker, request);
        });
        var nodeWorker = cluster.nodeAt(cluster.url("A"), "worker");
        nodeWorker.respond("prices", NodeClient.Handler.SCRIPTED, Map.of());
        var calls = new ArrayList<Routine>();
        var backlogs = new ArrayList<Routine>();
        for (var engine : Cluster.ENGINES) {
            var node = cluster.nodeAt(cluster.url(engine), "shop");
            var options = Map.of("timeout", CALL_TIMEOUT.toMillis(), "persistent", engine.equals("B"));
            calls.add(new Routine("call from " + engine, text ->
                    assertThat(node.request("prices", text, options).body()).isEqualTo("re: " + text)));
            backlogs.add(new Routine("kept on " + engine, text -> node.send("backlog", text, Map.of())));
        }

        // What exists once: an exclusive queue, a message group, and a durable subscription that is read or is not.
        var exclusive = record(client("C", "worker").consumer("solo.ledger"));
        var grouped = record(client("A", "worker").consumer("grouped"));
        var live = record(subscribe(client("B", "worker")));
        var absentee = client("C", "worker");
        subscribe(absentee).close();
        var clerk = client("A", "hasty");
        var entries = new Routine("entry", text -> {
            var inGroup = clerk.text(text);
            inGroup.setStringProperty("JMSXGroupID", "account");
            clerk.send("grouped", inGroup);
            clerk.send("solo.ledger", text);
            clerk.publish("ledger", text);
        });

        awaitMore(load);
        cluster.add("D");
        cluster.add("E");
        awaitMore(load);
        cluster.remove("B");
        awaitMore(load);
        // The senior's process goes first, so its engine is removed from a stand-in.
        cluster.process("A").stop();
        awaitMore(load);
        cluster.remove("A");
        awaitMore(load);
        cluster.remove("C");
        awaitMore(load);

        for (var routine : routines) routine.stop();
        var figures = load.stop("three to five to two");
        assertThat(load.failures).isEmpty();
        assertThat(List.of(figures.duplicates(), (long) figures.late(), (long) figures.misdirected())).containsOnly(0L);
        assertThat(cluster.process("D").hosts()).containsOnlyKeys("D", "E");

        nodeWorker.handled().forEach(text -> answered.add((String) text));
        assertThat(answered).containsExactlyInAnyOrderElementsOf(textsOf(calls));
        for (var received : List.of(exclusive, grouped, live, record(subscribe(absentee)))) {
            await().atMost(WAIT_LIMIT).until(() -> received.size() >= entries.texts().size());
            assertThat(received).containsExactlyElementsOf(entries.texts());
        }
        var kept = record(client("D", "worker").consumer("backlog"));
        await().atMost(WAIT_LIMIT).until(() -> cluster.process("D").points("backlog").stream()
                .allMatch(point -> point.depth() == 0) && kept.size() >= textsOf(backlogs).size());
        assertThat(kept).containsExactlyInAnyOrderElementsOf(textsOf(backlogs));
    }

    private void awaitMore(Load load) throws Exception {
        for (var routine : routines) routine.awaitMore();
        load.awaitMore(10 * BETWEEN_STEPS);
    }

    private static JmsApp client(String engine, String application) throws JMSException {
        return cluster.failoverFrom(engine, "jms.clientID=" + cluster.queue(application));
    }

    private static MessageConsumer subscribe(JmsApp app) throws JMSException {
        return app.session.createDurableConsumer(app.topic("ledger"), "archive");
    }

    private static Queue<String> record(MessageConsumer consumer) throws JMSException {
        var texts = new ConcurrentLinkedQueue<String>();
        consumer.setMessageListener(message -> {
            try {
                texts.add(textOf(message));
            } catch (JMSException e) {
                texts.add(e.toString());
            }
        });
        return texts;
    }

    private static List<String> textsOf(List<Routine> routines) {
        return routines.stream().flatMap(routine -> routine.texts().stream()).toList();
    }

    private interface Step {
        void with(String text) throws Exception;
    }

    /** Takes one step after another, each with a text of its own. A step that fails, fails the test. */
    private final class Routine {
        private static final int PAUSE_MS = 20;

        private final String name;
        private final AtomicInteger done = new AtomicInteger();
        private final Future<?> running;
        private volatile boolean isStopped;

        Routine(String name, Step step) {
            this.name = name;
            running = Background.run(() -> {
                for (; !isStopped; Thread.sleep(PAUSE_MS)) {
                    step.with(name + " " + done.get());
                    done.incrementAndGet();
                }
                return null;
            });
            routines.add(this);
        }

        List<String> texts() {
            return IntStream.range(0, done.get()).mapToObj(n -> name + " " + n).toList();
        }

        void awaitMore() throws Exception {
            int goal = done.get() + BETWEEN_STEPS;
            await(name).atMost(WAIT_LIMIT.plus(CALL_TIMEOUT)).until(() -> running.isDone() || done.get() >= goal);
            if (running.isDone()) running.get();
        }

        void stop() throws Exception {
            isStopped = true;
            running.get();
        }
    }
}
