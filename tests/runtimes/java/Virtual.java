// SPDX-License-Identifier: GPL-2.0-or-later
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Virtual threads that run, park and run again. It is compiled for Java 17, which has none. */
public class Virtual {
    static volatile long sink;

    static void spin() {
        for (int i = 0; i < 200_000; i++)
            sink = i;
    }

    static void pause() throws InterruptedException {
        spin();
        Thread.sleep(1);
        spin();
    }

    static Object serve(long end) throws InterruptedException {
        while (System.nanoTime() < end)
            pause();
        return null;
    }

    public static void main(String[] arguments) throws Exception {
        var pool = (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);

        Cue.await("ready");
        long end = Cue.deadline(arguments[0]);
        for (int i = 0; i < 8; i++)
            pool.submit(() -> serve(end));
        ((AutoCloseable) pool).close();
        Cue.await("done");
    }
}
