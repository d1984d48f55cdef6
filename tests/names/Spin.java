// SPDX-License-Identifier: GPL-2.0-or-later
public class Spin {
    static volatile int sink;

    static void inner(int rounds) {
        for (int round = 0; round < rounds; round++)
            sink = round;
    }

    static void outer(int rounds) {
        inner(rounds);
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < 1000; i++)
            outer(10);

        long end = System.nanoTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);

        while (System.nanoTime() < end)
            outer(20000);
    }
}
