package homeward.support;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/** A `homeward start` process, on free loopback ports and with a data folder of its own. */
public final class Broker implements AutoCloseable {
    public record QueueInfo(String name, String engine, int depth, int consumers, boolean temporary) {}

    /** A client's connection. `name` is its application's, if it has one. */
    public record Instance(String name, String engine, String clientId, boolean movable, String reason) {}

    public record DrainProgress(boolean draining, List<Instance> clients) {}

    private record LogLine(String msg, List<String> urls, String httpUrl) {}

    private record Status(String engine, Hosting hosting, List<OtherEngine> engines) {}

    private record Drops(Map<String, Integer> counts) {}

    private record Hosting(String url) {}

    private record OtherEngine(String name, List<String> path) {}

    private final Path folder;
    private final Map<String, String> environment;
    private final List<String> flags;
    private NodeProcess process;
    private LogLine ready;

    public Broker(String yaml) throws Exception {
        this(yaml, Map.of());
    }

    /** The flags come last on the command line, so they can override the port. */
    public Broker(String yaml, Map<String, String> environment, String... flags) throws Exception {
        this.environment = environment;
        this.flags = List.of(flags);
        folder = Files.createTempDirectory("homeward-");
        Files.writeString(folder.resolve("homeward.yaml"), yaml);
        start();
    }

    public String url() {
        return ready.urls().get(0);
    }

    /** One for each of the process's own engines. */
    public List<String> urls() {
        return ready.urls();
    }

    /** As Qpid JMS spells it: `amqpws://` or `amqpwss://`. */
    public String webSocketUrl() {
        return ready.httpUrl().replaceFirst("^http", "amqpws");
    }

    public int port() {
        return URI.create(url()).getPort();
    }

    public Optional<QueueInfo> queue(String name) throws IOException {
        return points(name).stream().findAny();
    }

    /** The queue's points on all the engines of the cluster. */
    public List<QueueInfo> points(String name) throws IOException {
        return Arrays.stream(get("/api/queues", QueueInfo[].class)).filter(queue -> queue.name().equals(name)).toList();
    }

    /** For each engine of the cluster that answers, the URL at which it runs now. */
    public Map<String, String> hosts() throws IOException {
        return Arrays.stream(get("/api/status", Status[].class))
                .collect(Collectors.toMap(Status::engine, status -> status.hosting().url()));
    }

    /** Whether a path leads to that engine now. */
    public boolean reaches(String engine) throws IOException {
        var known = get("/api/status", Status[].class)[0].engines();
        return known.stream().anyMatch(other -> other.name().equals(engine) && other.path() != null);
    }

    /** The connections to all the engines of the cluster. */
    public List<Instance> instances() throws IOException {
        return List.of(get("/api/applications", Instance[].class));
    }

    /** POST starts draining the engine, DELETE ends that, and GET only looks. */
    public DrainProgress drain(String method, String engine) throws IOException {
        var uri = URI.create(ready.httpUrl()).resolve("/api/engines/" + engine + "/drain");
        return Loopback.askJson(method, uri, DrainProgress.class);
    }

    /** Runs `homeward remove` against this process, and returns its exit code. */
    public int remove(String engine) {
        var arguments = List.of("remove", engine, "--admin", ready.httpUrl());
        return new NodeProcess("dist/cli/main.js", arguments, Map.of()).awaitExit();
    }

    /** Counts unacknowledged messages too. */
    public int depth(String queue) throws IOException {
        return queue(queue).map(QueueInfo::depth).orElse(0);
    }

    /** How many messages all the engines of the cluster have dropped for this reason. */
    public int drops(String reason) throws IOException {
        return Arrays.stream(get("/api/drops", Drops[].class))
                .mapToInt(drops -> drops.counts().getOrDefault(reason, 0))
                .sum();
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

    /** SIGTERM. It stays down until it is restarted. */
    public void stop() {
        process.stop();
    }

    /** `kill -9`. It stays down until it is restarted. */
    public void crash() {
        process.kill();
    }

    @Override
    public void close() throws IOException {
        process.kill();
        Scratch.delete(folder);
    }

    private <T> T get(String path, Class<T> type) throws IOException {
        return Loopback.getJson(URI.create(ready.httpUrl()).resolve(path), type);
    }

    private void start() throws Exception {
        var arguments = new ArrayList<>(List.of(
                "start", "--port", "0", "--http-port", "0",
                "--config", folder.resolve("homeward.yaml").toString(),
                "--data", folder.resolve("data").toString()));
        arguments.addAll(flags);
        process = new NodeProcess("dist/cli/main.js", arguments, environment);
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
