// SPDX-License-Identifier: GPL-2.0-or-later
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.util.function.IntUnaryOperator;

/**
 * Makes class after class, and has each compiled, deoptimised and unloaded, so that their addresses
 * are used again. The calls that lead to a class spell its number, in base 4 from the lowest digit.
 */
public class Churn {
    static final int DIGITS = 5;

    interface Step {
        int go(int rest, int left);
    }

    static final Step[] STEPS = { new Digit0(), new Digit1(), new Digit2(), new Digit3(), new Entry() };
    static IntUnaryOperator made;
    static int argument;
    static Object garbage;

    static Step next(int rest, int left) {
        return STEPS[left == 0 ? 4 : rest % 4];
    }

    static class Digit0 implements Step {
        public int go(int rest, int left) { return next(rest, left).go(rest / 4, left - 1); }
    }

    static class Digit1 implements Step {
        public int go(int rest, int left) { return next(rest, left).go(rest / 4, left - 1); }
    }

    static class Digit2 implements Step {
        public int go(int rest, int left) { return next(rest, left).go(rest / 4, left - 1); }
    }

    static class Digit3 implements Step {
        public int go(int rest, int left) { return next(rest, left).go(rest / 4, left - 1); }
    }

    static class Entry implements Step {
        public int go(int rest, int left) { return made.applyAsInt(argument); }
    }

    static class Loader extends ClassLoader {
        IntUnaryOperator make(String template, int number) throws Exception {
            byte[] bytes = template.replace("Made0000", "Made" + Integer.toString(10000 + number).substring(1))
                               .getBytes(StandardCharsets.ISO_8859_1);

            return (IntUnaryOperator) defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
        }
    }

    static void round(int number) {
        for (int i = 0; i < 4000; i++) {
            // Late in the round it takes a branch that its compiled code lacks.
            argument = i == 3000 ? -1 : i;
            garbage = new int[next(number, DIGITS).go(number / 4, DIGITS - 1) & 63];
        }
    }

    public static void main(String[] arguments) throws Exception {
        String template = new String(Churn.class.getResourceAsStream("Made0000.class").readAllBytes(),
                                     StandardCharsets.ISO_8859_1);
        var classes = ManagementFactory.getClassLoadingMXBean();

        // With every step seen equally often, none is inlined into another.
        made = value -> value;
        for (int i = 0; i < 50000; i++)
            next(i, DIGITS).go(i / 4, DIGITS - 1);
        Cue.await("ready");
        for (int number = 1; number <= Integer.parseInt(arguments[0]); number++) {
            made = new Loader().make(template, number);
            round(number);
            if (number % 10 == 0)
                System.gc();
        }
        System.out.println("freed " + classes.getUnloadedClassCount());
        Cue.await("done");
    }
}
