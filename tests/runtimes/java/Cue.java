// SPDX-License-Identifier: GPL-2.0-or-later
import java.io.IOException;

/** Lets a test attach its recorder before the work begins, and stop it before the process ends. */
final class Cue {
    static void await(String state) throws IOException {
        System.out.println(state);
        System.in.read();
    }

    static long deadline(String seconds) {
        return System.nanoTime() + (long) (Double.parseDouble(seconds) * 1e9);
    }
}
