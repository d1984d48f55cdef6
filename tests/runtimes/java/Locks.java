// SPDX-License-Identifier: GPL-2.0-or-later
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** One thread keeps a lock for long, and three others want it for a moment: a monitor, or a ReentrantLock. */
public class Locks {
    static final ReentrantLock LOCK = new ReentrantLock();
    static boolean usesMonitor;
    static volatile long sink;

    static void rebuild() {
        for (long end = System.nanoTime() + 50_000_000; System.nanoTime() < end;)
            sink++;
    }

    static void guarded(Runnable work) {
        if (usesMonitor) {
            synchronized (Locks.class) {
                work.run();
            }
            return;
        }
        LOCK.lock();
        try {
            work.run();
        } finally {
            LOCK.unlock();
        }
    }

    static Thread repeat(String name, long end, long pauseNs, Runnable work) {
        return new Thread(() -> {
            while (System.nanoTime() < end) {
                guarded(work);
                LockSupport.parkNanos(pauseNs);
            }
        }, name);
    }

    public static void main(String[] arguments) throws Exception {
        List<Thread> threads = new ArrayList<>();

        usesMonitor = arguments[1].equals("monitor");
        Cue.await("ready");
        threads.add(repeat("holder", Cue.deadline(arguments[0]), 5_000_000, Locks::rebuild));
        for (int i = 0; i < 3; i++)
            threads.add(repeat("reader", Cue.deadline(arguments[0]), 2_000_000, () -> sink++));
        threads.forEach(Thread::start);
        for (Thread thread : threads)
            thread.join();
        Cue.await("done");
    }
}
