package homeward.support;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** Runs blocking work beside a test, on threads that never keep the JVM alive. */
public final class Background {
    static final ExecutorService THREADS = Executors.newCachedThreadPool(work -> {
        var thread = new Thread(work);
        thread.setDaemon(true);
        return thread;
    });

    public interface Call<T> {
        T with(String argument) throws Exception;
    }

    private Background() {}

    /** Makes all the calls at once, and gives their results in the arguments' order. */
    public static <T> List<T> all(List<String> arguments, Call<T> call) throws Exception {
        var running = arguments.stream().map(argument -> run(() -> call.with(argument))).toList();
        var results = new ArrayList<T>();
        for (var result : running) results.add(result.get());
        return results;
    }

    public static <T> Future<T> run(Callable<T> work) {
        return THREADS.submit(work);
    }
}
