// SPDX-License-Identifier: GPL-2.0-or-later
import java.util.function.IntUnaryOperator;

/** The template of Churn's classes. */
public class Made0000 implements IntUnaryOperator {
    static int leaf(int value) {
        int sum = 0;

        for (int i = 1; i < 300; i++)
            sum += (sum ^ value) % i;
        return value < 0 ? -sum : sum;
    }

    public int applyAsInt(int value) {
        return leaf(value) + 1;
    }
}
