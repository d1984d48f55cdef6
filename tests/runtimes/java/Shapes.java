// SPDX-License-Identifier: GPL-2.0-or-later
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;

/** Reaches spin in many ways, and prints each stack as Java itself sees it. */
public class Shapes {
    interface Work {
        void run() throws Throwable;
    }

    static boolean tells;
    static volatile long sink;

    static void tell() {
        List<String> frames = new ArrayList<>();

        for (StackTraceElement frame : new Throwable().getStackTrace()) {
            if ("Shapes.java".equals(frame.getFileName()))
                frames.add(frame.getClassName() + "." + frame.getMethodName() +
                           (frame.isNativeMethod() ? "" : ":" + frame.getLineNumber()));
        }
        Collections.reverse(frames);
        System.out.println("stack " + String.join(";", frames.subList(0, frames.size() - 2)));
    }

    static void spin() {
        if (tells)
            tell();
        for (int i = 0; i < 3000; i++)
            sink = i;
    }

    static void small() {
        spin();
    }

    static void recurse(int depth) {
        if (depth > 0)
            recurse(depth - 1);
        else
            spin();
    }

    static synchronized void locked() {
        small();
    }

    static void manyArguments(long a, long b, long c, long d, long e, long f, long g, long h) {
        sink = a + b + c + d + e + f + g + h;
        spin();
    }

    static void fail() {
        spin();
        throw new IllegalStateException();
    }

    static void rescue() {
        try {
            fail();
        } catch (IllegalStateException expected) {
            small();
        }
    }

    static native void callOut();

    static void calledBack() {
        spin();
    }

    static void gr\u00f6\u00dfe() {
        spin();
    }

    Shapes() {
        spin();
    }

    static void runAll(List<Work> works) throws Throwable {
        for (Work work : works)
            work.run();
    }

    public static void main(String[] arguments) throws Throwable {
        var handle = MethodHandles.lookup().findStatic(Shapes.class, "small", MethodType.methodType(void.class));
        var method = Shapes.class.getDeclaredMethod("locked");
        List<Work> works = List.of(Shapes::small, Shapes::rescue, Shapes::callOut, Shapes::new, Shapes::gr\u00f6\u00dfe,
                                   () -> recurse(5),
                                   () -> manyArguments(1, 2, 3, 4, 5, 6, 7, 8),
                                   () -> { handle.invokeExact(); },
                                   () -> method.invoke(null),
                                   () -> Optional.of(1).ifPresent(one -> spin()));

        System.load(arguments[1]);
        Cue.await("ready");
        tells = true;
        for (long end = Cue.deadline(arguments[0]), rounds = 0; rounds++ < 2500 || System.nanoTime() < end; tells = false)
            runAll(works);
        Cue.await("done");
    }
}
