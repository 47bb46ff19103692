package homeward.support;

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

    private Background() {}

    public static <T> Future<T> run(Callable<T> work) {
        return THREADS.submit(work);
    }
}
