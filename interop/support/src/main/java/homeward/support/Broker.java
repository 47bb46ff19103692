package homeward.support;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.IOException;
import java.io.InputStreamReader;
import java.net.Proxy;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** A `homeward start` process, on free loopback ports and with a data folder of its own. */
public final class Broker implements AutoCloseable {
    public record QueueInfo(String name, int depth, int consumers, boolean temporary) {}

    private record LogLine(String msg, List<String> urls, String httpUrl) {}

    private record Status(List<OtherEngine> engines) {}

    private record OtherEngine(String name, List<String> path) {}

    private final Path folder;
    private final Map<String, String> environment;
    private NodeProcess process;
    private LogLine ready;

    public Broker(String yaml) throws Exception {
        this(yaml, Map.of());
    }

    public Broker(String yaml, Map<String, String> environment) throws Exception {
        this.environment = environment;
        folder = Files.createTempDirectory("homeward-");
        Files.writeString(folder.resolve("homeward.yaml"), yaml);
        start();
    }

    public String url() {
        return ready.urls().get(0);
    }

    /** As Qpid JMS spells it: `amqpws://` or `amqpwss://`. */
    public String webSocketUrl() {
        return ready.httpUrl().replaceFirst("^http", "amqpws");
    }

    public int port() {
        return URI.create(url()).getPort();
    }

    public Optional<QueueInfo> queue(String name) throws IOException {
        return Arrays.stream(get("/api/queues", QueueInfo[].class)).filter(queue -> queue.name().equals(name)).findAny();
    }

    /** Whether a path leads to that engine now. */
    public boolean reaches(String engine) throws IOException {
        var known = get("/api/status", Status[].class)[0].engines();
        return known.stream().anyMatch(other -> other.name().equals(engine) && other.path() != null);
    }

    /** Counts unacknowledged messages too. */
    public int depth(String queue) throws IOException {
        return queue(queue).map(QueueInfo::depth).orElse(0);
    }

    /** An orderly stop, and a new start on the same data folder. The ports change. */
    public void restart() throws Exception {
        process.stop();
        start();
    }

    /** `kill -9`, and a new start on the same data folder. The ports change. */
    public void crashAndRestart() throws Exception {
        process.kill();
        start();
    }

    @Override
    public void close() throws IOException {
        process.kill();
        try (var files = Files.walk(folder)) {
            for (var file : files.sorted(Comparator.reverseOrder()).toList()) Files.delete(file);
        }
    }

    private <T> T get(String path, Class<T> type) throws IOException {
        var http = URI.create(ready.httpUrl()).resolve(path).toURL().openConnection(Proxy.NO_PROXY);
        try (var body = new InputStreamReader(http.getInputStream(), StandardCharsets.UTF_8)) {
            return NodeProcess.JSON.fromJson(body, type);
        }
    }

    private void start() throws Exception {
        process = new NodeProcess("dist/cli/main.js", List.of(
                "start", "--port", "0", "--http-port", "0",
                "--config", folder.resolve("homeward.yaml").toString(),
                "--data", folder.resolve("data").toString()), environment);
        var started = new CompletableFuture<LogLine>();
        var output = process.onOutput(LogLine.class, line -> {
            if ("ready".equals(line.msg())) started.complete(line);
        });
        output.whenComplete((none, cause) -> started.completeExceptionally(
                new IllegalStateException("the broker ended before it was ready", cause)));
        try {
            ready = started.get(30, SECONDS);
        } catch (Exception e) {
            close();
            throw e;
        }
    }
}
